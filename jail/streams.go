package jail

import (
	"fmt"
	"io"
	"os"
	"reflect"
	"sync"
)

// streams turns a command's readers and writers into descriptors.
type streams struct {
	theirs  []*os.File // the command's descriptors, from 0
	lent    []*os.File // those of them that were opened here
	ours    []*os.File // the other ends of the pipes
	feed    func()
	outputs []func()
}

func openStreams(c *Cmd) (*streams, error) {
	s := &streams{}
	err := s.addInput(c.Stdin)
	if err == nil {
		err = s.addOutput(c.Stdout)
	}
	if err == nil && sameWriter(c.Stdout, c.Stderr) {
		s.theirs = append(s.theirs, s.theirs[1])
	} else if err == nil {
		err = s.addOutput(c.Stderr)
	}
	if err != nil {
		s.abandon()
		return nil, fmt.Errorf("opening the command's streams: %w", err)
	}
	s.theirs = append(s.theirs, c.ExtraFiles...)
	return s, nil
}

func sameWriter(a, b io.Writer) bool {
	return a != nil && reflect.ValueOf(a).Comparable() && a == b
}

func (s *streams) addInput(r io.Reader) error {
	// A nil file stands for the null device, which the backend supplies.
	if f, isFile := r.(*os.File); isFile || r == nil {
		s.theirs = append(s.theirs, f)
		return nil
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	s.addPipe(theirs, ours)
	s.feed = func() {
		_, _ = io.Copy(ours, r) // a program need not read its input
		_ = ours.Close()
	}
	return nil
}

func (s *streams) addOutput(w io.Writer) error {
	if f, isFile := w.(*os.File); isFile || w == nil {
		s.theirs = append(s.theirs, f)
		return nil
	}
	ours, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	s.addPipe(theirs, ours)
	s.outputs = append(s.outputs, func() {
		_, _ = io.Copy(w, ours) // if w fails, the program sees a broken pipe
		_ = ours.Close()
	})
	return nil
}

func (s *streams) addPipe(theirs, ours *os.File) {
	s.theirs = append(s.theirs, theirs)
	s.lent = append(s.lent, theirs)
	s.ours = append(s.ours, ours)
}

// copy starts the copying, once the command holds its descriptors. Nothing
// waits for the input, whose reader may block for ever.
func (s *streams) copy(outputs *sync.WaitGroup) {
	closeFiles(s.lent)
	if s.feed != nil {
		go s.feed()
	}
	for _, output := range s.outputs {
		outputs.Go(output)
	}
}

func (s *streams) abandon() {
	closeFiles(s.lent)
	closeFiles(s.ours)
}

func closeFiles(files []*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

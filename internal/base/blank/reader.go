package blank

import (
	"bytes"
	"errors"
	"io"
)

// Reader returns the content of r as [Set.String] would blank it. Like a file, the reader fills the
// buffer of each read but the last.
func (s *Set) Reader(r io.Reader) io.Reader {
	m := s.matcher()
	if m == nil {
		return r
	}
	return &reader{from: r, matcher: m}
}

type reader struct {
	from    io.Reader
	matcher *matcher
	stream  stream
	// ready has the output that has not been read yet.
	ready bytes.Buffer
	// err is what has ended the reading of from.
	err error
}

func (r *reader) Read(p []byte) (int, error) {
	for r.ready.Len() < len(p) && r.err == nil {
		var n int
		n, r.err = r.from.Read(p)
		r.ready.Write(r.stream.write(r.matcher, p[:n]))
		if errors.Is(r.err, io.EOF) {
			r.ready.Write(r.stream.advance(r.matcher, r.stream.held, len(r.stream.held)))
		}
	}
	if r.ready.Len() == 0 {
		return 0, r.err
	}
	return r.ready.Read(p)
}

package jail_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/termjail/termjail/jail"
)

func Example() {
	ctx := context.Background()
	j, err := jail.New(ctx, jail.Policy{
		Workspace: []string{"/home/me/project"},
		System:    []string{"/usr", "/bin", "/lib", "/lib64", "/etc"},
		Secret:    jail.Patterns{Match: []string{".env"}},
		Env:       []string{"PATH=/usr/bin:/bin"},
		StateDir:  "/home/me/.local/state/project-jail",
		Require:   []jail.Guarantee{jail.Writes, jail.Secrets, jail.TreeKill},
	})
	if err != nil {
		log.Fatal(err)
	}
	cmd := j.Command("make", "test")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	exit, err := cmd.Run(ctx)
	fmt.Println(exit.Code, err, j.Close())
}

//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/termjail/termjail/internal/base/quote"
)

// allTasks names every task, for the flag -tasks.
const allTasks = "echo,npm,build,tests,clone,tar"

// mostFiles is how many files are unpacked or cloned, unless the flag -files is lower.
const mostFiles = 11_000

// npmPackages are the tools of a small TypeScript project.
const npmPackages = "eslint@9.17.0 typescript@5.7.2 typescript-eslint@8.18.1 prettier@3.4.2 jest@29.7.0 express@4.21.2"

// testedPackages are part of Go's standard library. The tests of the first two make files.
const testedPackages = "path/filepath archive/tar archive/zip encoding/json text/template"

// tasks returns the work that the write gate is measured with. repository is termjail's own.
func (b *bench) tasks(repository string) []task {
	files := min(mostFiles, b.files)
	// The scripts that prepare the inputs run outside the jail, with the user's settings for npm and Go.
	script := func(lines ...string) func(context.Context, string) error {
		return func(ctx context.Context, inputs string) error {
			_, err := b.runScript(ctx, inputs, strings.Join(lines, " && "))
			return err
		}
	}
	// withFiles is like script, and first makes a folder "files".
	withFiles := func(lines ...string) func(context.Context, string) error {
		return func(ctx context.Context, inputs string) error {
			made, err := generateFiles(inputs, files)
			if err != nil {
				return err
			}
			return script(append([]string{"mv " + quote.POSIX(made) + " files"}, lines...)...)(ctx, inputs)
		}
	}
	cloneSource := "git -c advice.detachedHead=false clone -q " + quote.POSIX(repository) + " source"
	const npmFlags = "--ignore-scripts --no-audit --no-fund --loglevel error"
	return []task{
		{name: "echo", title: "`echo hi`", rounds: 200, command: "echo hi"},
		{
			name: "npm", title: "`npm ci`", rounds: 5,
			prepare: script("echo {} > package.json",
				"npm install --cache cache --omit-lockfile-registry-resolved=false "+npmFlags+" "+npmPackages),
			// The warm-up round copies the cache to the jail's home folder.
			command: "{ test -d ~/cache || cp -r ../inputs/cache ~; } && " +
				"mkdir out && cp ../inputs/package*.json out && " +
				"(cd out && npm ci --offline --cache ~/cache " + npmFlags + ")",
		},
		{
			name: "build", title: "A cold `go build " + b.buildPackage + "`", rounds: 3,
			prepare: script(cloneSource),
			command: "(o=$PWD/out c=$(mktemp -d) && cd ../inputs/source && " +
				"GOCACHE=$c CGO_ENABLED=0 go build -o $o/built " + b.buildPackage + " && rm -r $c)",
		},
		{
			name: "tests", title: "Go's tests of five packages, with `$TMPDIR` in the workspace", rounds: 5,
			prepare: script("CGO_ENABLED=0 go test -c -vet=off -o . "+testedPackages,
				`ln -s "$(go env GOROOT)/src" src`),
			// The test that is skipped opens the root folder, which is closed without namespaces.
			command: "mkdir out && (export TMPDIR=$PWD/out i=$PWD/../inputs; for p in " + testedPackages + "; do " +
				"cd -P $i/src/$p && $i/${p##*/}.test -test.short -test.skip 'TestEvalSymlinks$' || exit; done)",
		},
		{
			name: "clone", title: fmt.Sprintf("`git clone` of %d files", files), rounds: 7,
			prepare: withFiles("cd files", "git init -q", "git add .",
				"git -c gc.auto=0 -c commit.gpgsign=false -c user.name=b -c user.email=b@example.com commit -qnm files",
				"git repack -adq"),
			command: "git clone -q --no-hardlinks ../inputs/files out",
		},
		{
			name: "tar", title: fmt.Sprintf("`tar x` of %d files", files), rounds: 7,
			prepare: withFiles("tar cf files.tar files"),
			command: "mkdir out && tar xf ../inputs/files.tar -C out",
		},
	}
}

// runScript runs a script outside the jail, and returns its output.
func (b *bench) runScript(ctx context.Context, dir, script string) (string, error) {
	cmd := exec.CommandContext(ctx, b.shell, "-c", script)
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", script, err)
	}
	return string(output), nil
}

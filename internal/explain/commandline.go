package explain

import (
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A commandLine is what the text of a command says about the files and variables that it uses.
// Nothing in it is expanded: a variable within a word stays as $NAME or ${NAME}.
type commandLine struct {
	// folders lists where cd, pushd and the option -C lead, in order.
	folders []string
	// outputs lists the files that options such as -o tell a program to write.
	outputs []string
	// redirections lists the files that output is redirected to.
	redirections []string
	// removed lists the arguments of the programs that move or remove files.
	removed []string
	// variables lists the names of the variables that are read.
	variables []string
	// gitCalls has the arguments of each run of git.
	gitCalls [][]string
}

// maxScriptDepth bounds how many scripts within scripts, as in sh -c, are parsed.
const maxScriptDepth = 4

var (
	// posixInterpreters take arguments that the parser can read.
	posixInterpreters = []string{"sh", "bash", "dash", "ash", "ksh", "zsh", "eval"}
	// otherInterpreters take code in a language that has only some of the shell's notation.
	otherInterpreters = []string{"pwsh", "powershell", "cmd", "fish", "awk", "gawk", "mawk", "perl"}
	// removers move or remove their arguments, although their errors may only say that one is missing.
	removers = []string{"mv", "rm", "rmdir"}
	// callPrefixes run the words after them within the same shell.
	callPrefixes = []string{"builtin", "command", "eval"}
)

// readCommandLine parses a command as bash would. For PowerShell, cmd and whatever does not parse,
// it falls back on [commandLine.guess].
func readCommandLine(command string) *commandLine {
	c := &commandLine{}
	// PowerShell often parses as bash, with another meaning. No POSIX shell starts in the jail on Windows.
	if onWindows || strings.Contains(command, "$env:") {
		c.guess(command)
	} else {
		c.parse(command, 0)
	}
	return c
}

// writesTo reports whether the command line sends output to the file that an error calls name.
func (c *commandLine) writesTo(name string) bool {
	// The shell has expanded the start of a redirection's target, so only its end can be compared.
	endsAlike := func(target string) bool { return strings.HasSuffix(target, filepath.Base(name)) }
	return slices.ContainsFunc(c.redirections, endsAlike) || slices.Contains(c.outputs, name)
}

// parse adds what a POSIX script does. The script lies within depth others.
func (c *commandLine) parse(script string, depth int) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil || depth > maxScriptDepth {
		c.guess(script)
		return
	}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.CallExpr:
			words := make([]string, len(node.Args))
			for i, arg := range node.Args {
				words[i] = wordText(arg.Parts)
			}
			c.addCall(words)
			c.addCodeArguments(words, depth)
		case *syntax.Redirect:
			c.addRedirection(node)
		case *syntax.ParamExp:
			if node.Param != nil && syntax.ValidName(node.Param.Value) {
				c.variables = append(c.variables, node.Param.Value)
			}
		}
	}
}

// tarCreateOptions matches the first argument of a tar that writes the archive named next.
var tarCreateOptions = lazyRegexp(`^-?[a-zA-Z]*c[a-zA-Z]*f$`)

// addCall adds what one program and its arguments do.
func (c *commandLine) addCall(words []string) {
	for len(words) > 0 && slices.Contains(callPrefixes, words[0]) {
		words = words[1:]
	}
	if i := slices.Index(words, "git"); i >= 0 {
		c.gitCalls = append(c.gitCalls, words[i+1:])
	}
	for i := 1; i < len(words); i++ {
		word, previous := words[i], words[i-1]
		changesFolder := words[0] == "cd" || words[0] == "pushd"
		isArchive := i > 1 && path.Base(words[i-2]) == "tar" && tarCreateOptions().MatchString(previous)
		option, value, hasValue := strings.Cut(word, "=")
		switch {
		case changesFolder && !strings.HasPrefix(word, "-"), previous == "-C":
			c.folders = append(c.folders, word)
		case slices.Contains(removers, path.Base(words[0])):
			c.removed = append(c.removed, word)
		case previous == "-o", previous == "--output", isArchive:
			c.outputs = append(c.outputs, word)
		case hasValue && option == "--output", hasValue && option == "of":
			c.outputs = append(c.outputs, value)
		case path.Base(previous) == "printenv":
			c.variables = append(c.variables, word)
		}
	}
}

// addCodeArguments reads the arguments that follow an interpreter's name as code. The interpreter
// need not be the first word, since env, xargs, find and the like start it too.
func (c *commandLine) addCodeArguments(words []string, depth int) {
	for i, word := range words {
		switch name := path.Base(word); {
		case slices.Contains(posixInterpreters, name):
			for _, code := range words[i+1:] {
				c.parse(code, depth+1)
			}
			return
		case slices.Contains(otherInterpreters, name):
			c.guess(strings.Join(words[i+1:], " "))
			return
		}
	}
}

func (c *commandLine) addRedirection(r *syntax.Redirect) {
	switch r.Op {
	case syntax.RdrOut, syntax.AppOut, syntax.RdrClob, syntax.RdrInOut, syntax.RdrAll, syntax.AppAll:
		c.redirections = append(c.redirections, wordText(r.Word.Parts))
	case syntax.Hdoc, syntax.DashHdoc:
		// A here-document is often a script that the command goes on to run, in any language.
		if r.Hdoc != nil {
			c.guess(wordText(r.Hdoc.Parts))
		}
	}
}

// unescape removes the backslashes that commonly stand in a word, inside double quotes or outside.
var unescape = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\$`, `$`, `\ `, ` `, `\(`, `(`, `\)`, `)`)

// wordText returns a word without its quotes. A variable becomes ${NAME}, and any other expansion *.
func wordText(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(unescape.Replace(part.Value))
		case *syntax.SglQuoted:
			text.WriteString(singleQuotedText(part))
		case *syntax.DblQuoted:
			text.WriteString(wordText(part.Parts))
		case *syntax.ParamExp:
			if part.Param != nil {
				text.WriteString("${" + part.Param.Value + "}")
			}
		default:
			text.WriteString("*")
		}
	}
	return text.String()
}

// singleQuotedText returns the text of '…' or $'…'. The second is how a script of several lines
// arrives from `termjail run`, and its escapes are close enough to Go's.
func singleQuotedText(quoted *syntax.SglQuoted) string {
	if quoted.Dollar {
		if text, err := strconv.Unquote(`"` + strings.ReplaceAll(quoted.Value, `"`, `\"`) + `"`); err == nil {
			return text
		}
	}
	return quoted.Value
}

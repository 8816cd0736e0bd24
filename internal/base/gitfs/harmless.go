package gitfs

import (
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/gitconfig"
)

// harmlessKeys lists, by section, the settings that make git run no program
// whatever their value. A section that ends in ".*" has a subsection, and a
// lone "*" stands for every name. See git-config(1).
//
// Also left out are the settings that name a file, send something elsewhere, turn a check off, or make
// git discard history sooner. Some only look inert: rebase.instructionFormat can add exec lines to a
// rebase, format.suffix is part of a path, and pull.twohead names a program.
var harmlessKeys = map[string]string{
	"add":         "ignoreerrors",
	"advice":      "*",
	"am":          "keepcr threeway",
	"apply":       "ignorewhitespace whitespace",
	"author":      "name email",
	"blame":       "blankboundary coloring date showemail showroot markunblamablelines markignoredlines",
	"branch":      "autosetupmerge autosetuprebase sort",
	"branch.*":    "merge rebase description vscode-merge-base gh-merge-base",
	"checkout":    "defaultremote guess workers thresholdforparallelism",
	"color":       "*",
	"color.*":     "*",
	"column":      "*",
	"commit":      "cleanup status verbose",
	"commitgraph": "generationversion maxnewfilters readchangedpaths",
	"committer":   "name email",
	"core": "repositoryformatversion filemode bare logallrefupdates ignorecase precomposeunicode symlinks " +
		"autocrlf safecrlf eol quotepath abbrev commentchar compression longpaths whitespace " +
		"sparsecheckout sparsecheckoutcone untrackedcache splitindex preloadindex commitgraph " +
		"multipackindex trustctime checkstat hidedotfiles checkroundtripencoding warnambiguousrefs " +
		"loosecompression packedgitwindowsize packedgitlimit deltabasecachelimit bigfilethreshold " +
		"filesreflocktimeout packedrefstimeout",
	"diff": "algorithm renames renamelimit context colormoved mnemonicprefix noprefix indentheuristic " +
		"autorefreshindex dirstat statgraphwidth interhunkcontext ignoresubmodules relative " +
		"suppressblankempty wordregex wserrorhighlight colormovedws",
	"diff.*":     "xfuncname wordregex binary",
	"extensions": "objectformat refstorage worktreeconfig relativeworktrees",
	"feature":    "manyfiles experimental",
	"fetch": "prune prunetags parallel writecommitgraph unpacklimit output negotiationalgorithm " +
		"showforcedupdates",
	"format": "attach from forceinbodyfrom numbered subjectprefix coverfromdescription signature " +
		"encodeemailheaders pretty thread signoff coverletter filenamemaxlength useautobase notes",
	"gc": "auto autodetach autopacklimit aggressivedepth aggressivewindow bigpackthreshold " +
		"writecommitgraph packrefs cruftpacks",
	"grep":  "linenumber patterntype column extendedregexp threads fullname fallbacktonoindex",
	"i18n":  "commitencoding logoutputencoding",
	"index": "version sparse threads recordendofindexentries recordoffsettable",
	"init":  "defaultbranch",
	"lfs":   "repositoryformatversion",
	"lfs.*": "access locksverify",
	"log": "date decorate follow abbrevcommit initialdecorationset excludedecoration diffmerges " +
		"graphcolors showroot mailmap",
	"mailinfo":    "scissors",
	"maintenance": "auto",
	"merge": "ff conflictstyle log renames renamelimit autostash defaulttoupstream branchdesc suppressdest " +
		"directoryrenames renormalize stat verbosity",
	"notes":   "mergestrategy displayref rewritemode rewriteref",
	"notes.*": "mergestrategy amend rebase",
	"pack": "threads window depth compression windowmemory allowpackreuse deltacachesize deltacachelimit " +
		"packsizelimit usebitmaps usesparse writebitmaphashcache writebitmaplookuptable " +
		"writereverseindex",
	"pretty": "*",
	"pull":   "rebase ff",
	"push":   "default autosetupremote followtags useforceifincludes negotiate usebitmaps",
	"rebase": "autosquash autostash updaterefs stat backend missingcommitscheck abbreviatecommands " +
		"reschedulefailedexec forkpoint",
	"receive": "denynonfastforwards denydeletes",
	"remote.*": "fetch push mirror prune prunetags tagopt promisor partialclonefilter gh-resolved " +
		"skipdefaultupdate skipfetchall",
	"repack":     "usedeltabaseoffset packkeptobjects writebitmaps",
	"rerere":     "enabled autoupdate",
	"revert":     "reference",
	"sparse":     "expectfilesoutsideofpatterns",
	"splitindex": "maxpercentchange",
	"stash":      "showincludeuntracked showpatch showstat",
	"status": "short branch showuntrackedfiles showstash relativepaths aheadbehind displaycommentprefix " +
		"renamelimit renames",
	"submodule":   "active fetchjobs",
	"submodule.*": "active branch ignore shallow",
	"tag":         "sort",
	"transfer":    "unpacklimit",
	"user":        "name email useconfigonly",
	"versionsort": "suffix prereleasesuffix",
	"worktree":    "guessremote",
}

// Harmless reports whether a setting is known to make git run no program.
func Harmless(e gitconfig.Entry) bool {
	section, _, hasSub := strings.Cut(e.Section, ".")
	if hasSub {
		section += ".*"
	}
	switch section + "." + e.Name {
	case "remote.*.url", "remote.*.pushurl", "remote.pushdefault",
		"branch.*.remote", "branch.*.pushremote", "submodule.*.url":
		return harmlessURL(e.Value)
	case "submodule.*.update":
		return oneOf(e.Value, "checkout rebase merge none")
	case "commit.gpgsign", "tag.gpgsign", "core.fsmonitor":
		return oneOf(strings.ToLower(e.Value), "false no off 0")
	}
	if section == "alias" {
		return harmlessAlias(e.Value)
	}
	return harmlessKeys[section] == "*" || oneOf(e.Name, harmlessKeys[section])
}

// harmlessURL refuses a URL that makes git run a remote helper, which any unknown scheme and the
// form HELPER::ADDRESS do; see gitremote-helpers(7). It also refuses a host that ssh could take for
// an option, and control characters.
func harmlessURL(url string) bool {
	scheme, rest, hasScheme := strings.Cut(url, "://")
	if hasScheme && !oneOf(scheme, "https http ssh git file git+ssh ssh+git") {
		return false
	}
	if !hasScheme {
		rest = url
	}
	// Two colons are also found within a path or an IPv6 address.
	before, _, hasColons := strings.Cut(url, "::")
	namesHelper := hasColons && !strings.ContainsAny(before, "/[")
	looksLikeOption := strings.HasPrefix(rest, "-") || strings.Contains(rest, "@-")
	hasControl := strings.ContainsFunc(url, func(r rune) bool { return r < ' ' })
	return !namesHelper && !looksLikeOption && !hasControl
}

// harmlessAlias admits commands that have no option to run a program. Even
// without "!", an alias could hold -c or `rebase --exec`.
func harmlessAlias(value string) bool {
	command, args, _ := strings.Cut(value, " ")
	const commands = "add blame branch checkout commit diff log reset restore shortlog show stash status switch tag"
	unquoted := strings.NewReplacer(`\`, "", `"`, "", "'", "").Replace(args)
	// The option --output writes any file, and git accepts abbreviations of long options.
	writesFile := strings.Contains(unquoted, "--ou")
	return !writesFile && oneOf(command, commands)
}

// oneOf reports whether word is among words, which are separated by spaces.
func oneOf(word, words string) bool { return slices.Contains(strings.Fields(words), word) }

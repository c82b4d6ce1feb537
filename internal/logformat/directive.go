package logformat

import (
	"regexp"
	"strings"
)

const (
	doubleQuoted = `"(?:[^"\\]|\\.)*"`
	singleQuoted = `'(?:[^'\\]|\\.)*'`
)

var (
	quoted          = regexp.MustCompile(doubleQuoted + `|` + singleQuoted)
	apacheDirective = regexp.MustCompile(`^(?:LogFormat\s+(` + quoted.String() + `)|("(?:[^"\\]|\\.)*%(?:[^"\\]|\\.)* (?:[^"\\]|\\.)*"))(?:\s+[\w-]+)?$`)
	nginxDirective  = regexp.MustCompile(`^(?:log_format\s+\S+\s+)?(?:escape=(\w+)\s+)?((?:(?:` + quoted.String() + `)\s*)+);?$`)

	// Both servers read these escapes in their configuration.
	configEscapes = strings.NewReplacer(`\"`, `"`, `\'`, `'`, `\t`, "\t", `\\`, `\`, `\n`, "")
)

// unwrap returns the format string of a pasted directive, or of the string alone, and whether it logs without escapes.
func unwrap(text string) (format string, verbatim bool) {
	text = strings.ReplaceAll(text, "\\\n", "") // Apache's continuation lines
	if m := apacheDirective.FindStringSubmatch(text); m != nil {
		text = m[1] + m[2]
		text = text[1 : len(text)-1]
	} else if m := nginxDirective.FindStringSubmatch(text); m != nil && text[0] != '"' { // else a format of quoted fields
		text, verbatim = "", m[1] == "none"
		for _, piece := range quoted.FindAllString(m[2], -1) {
			text += piece[1 : len(piece)-1]
		}
	}
	return configEscapes.Replace(text), verbatim
}

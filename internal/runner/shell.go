package runner

import (
	"regexp"
	"strings"
)

var shellSafe = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// ShellWord quotes text for a POSIX shell, if it needs it.
func ShellWord(text string) string {
	if shellSafe.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// ShellLine quotes each word of a command.
func ShellLine(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = ShellWord(word)
	}
	return strings.Join(quoted, " ")
}

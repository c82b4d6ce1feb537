package sqoop

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
)

func expandFiles(args []string) (expanded []string, err error) {
	for i := 0; i < len(args); i++ {
		if args[i] != "--options-file" {
			expanded = append(expanded, args[i])
			continue
		}
		if i++; i == len(args) {
			return nil, errors.New("--options-file needs the name of a file")
		}
		text, err := os.ReadFile(args[i])
		if err != nil {
			return nil, fmt.Errorf("read the options file: %w", err)
		}
		more, err := readOptionsFile(string(text))
		if err != nil {
			return nil, fmt.Errorf("%s, %w", args[i], err)
		}
		expanded = append(expanded, more...)
	}
	return expanded, nil
}

// endsInQuotedValue matches a line such as `where x = "y"`, which is kept whole.
var endsInQuotedValue = regexp.MustCompile(`[=<>]\s*("[^"]*"|'[^']*')$`)

// readOptionsFile returns an argument for each line.
func readOptionsFile(text string) (args []string, err error) {
	var pending string
	lines := regexp.MustCompile("\r\n|\r|\n").Split(strings.TrimPrefix(text, "\uFEFF"), -1)
	for i, line := range lines {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		start, continues := strings.CutSuffix(line, `\`)
		pending += start
		isQuote := func(at int) bool { return pending != "" && (pending[at] == '"' || pending[at] == '\'') }
		switch last := len(pending) - 1; {
		case continues && !isQuote(0):
			continue
		case !continues && last > 0 && isQuote(0) && pending[0] == pending[last]:
			pending = pending[1:last]
		case isQuote(0) || isQuote(last) && !endsInQuotedValue.MatchString(pending):
			return nil, fmt.Errorf("line %d: a quote must be closed on its own line, and enclose the whole of it", i+1)
		}
		args, pending = append(args, pending), ""
	}
	if pending != "" {
		return nil, fmt.Errorf("line %d: the file ends after a backslash: remove it", len(lines))
	}
	return args, nil
}

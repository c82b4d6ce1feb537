package oracle

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// lookUp returns what tnsnames.ora gives for an alias.
func lookUp(alias, dir string) (string, error) {
	if dir = cmp.Or(dir, os.Getenv("TNS_ADMIN")); dir == "" && os.Getenv("ORACLE_HOME") != "" {
		dir = filepath.Join(os.Getenv("ORACLE_HOME"), "network", "admin")
	}
	if dir == "" {
		return "", fmt.Errorf("%s is taken for an alias: set TNS_ADMIN to the directory of tnsnames.ora, or write //host:port/service", alias)
	}
	const maxIncludes = 4 // as deep as Oracle goes
	file := filepath.Join(dir, "tnsnames.ora")
	target, err := lookIn(file, alias, maxIncludes)
	if err == nil && target == "" {
		err = fmt.Errorf("%s has no alias %s: add it, or write //host:port/service", file, alias)
	}
	return target, err
}

var (
	comment = regexp.MustCompile(`(?m)(^|\s)#.*`)
	names   = regexp.MustCompile(`^[\s\x{FEFF}]*([^=()]+?)\s*=\s*`)
)

func lookIn(file, alias string, includes int) (string, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("look up the URL's alias: %w", err)
	}
	for text := comment.ReplaceAllString(string(data), ""); strings.TrimSpace(text) != ""; {
		m := names.FindStringSubmatch(text)
		if m == nil {
			return "", fmt.Errorf("%s is malformed before %.30q: write name = (DESCRIPTION = …)", file, strings.TrimSpace(text))
		}
		var target string
		target, text = cutValue(text[len(m[0]):])
		if slices.ContainsFunc(strings.Split(m[1], ","), func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), alias) }) {
			return target, nil
		}
		if strings.EqualFold(m[1], "IFILE") && includes > 0 {
			if target = strings.Trim(target, `"`); !filepath.IsAbs(target) {
				target = filepath.Join(filepath.Dir(file), target)
			}
			if target, err = lookIn(target, alias, includes-1); target != "" || err != nil {
				return target, err
			}
		}
	}
	return "", nil
}

// cutValue returns text up to the end of its first line that is outside brackets, as one line.
func cutValue(text string) (value, rest string) {
	depth := 0
	end := strings.IndexFunc(text, func(r rune) bool {
		switch r {
		case '(':
			depth++
		case ')':
			depth--
		}
		return r == '\n' && depth <= 0
	})
	if end < 0 {
		end = len(text)
	}
	return strings.Join(strings.Fields(text[:end]), " "), text[end:]
}

package logformat

import (
	"regexp"
	"strings"
)

var nginxVariable = regexp.MustCompile(`\$(?:([A-Za-z_]\w*)|\{(\w+)\})`)

func readNginx(t *template, text string) error {
	end := 0
	for _, match := range nginxVariable.FindAllStringIndex(text, -1) {
		t.literal(text[end:match[0]])
		t.add(newVariable(strings.ToLower(strings.Trim(text[match[0]:match[1]], "${}"))))
		end = match[1]
	}
	t.literal(text[end:])
	return nil
}

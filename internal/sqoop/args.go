// Package sqoop reads the command line of `sqoop export`, and does what it asks.
package sqoop

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"logmill/internal/storage"
	"logmill/internal/suggest"
)

// Args is a command line, taken apart.
type Args struct {
	// Properties come from -D, -conf and -fs.
	Properties storage.Properties
	// Extra are the arguments after --.
	Extra  []string
	values map[string]string
}

// Has reports whether an option was given.
func (a *Args) Has(name string) bool {
	_, ok := a.values[name]
	return ok
}

// Get returns an option's value, or nothing.
func (a *Args) Get(name string) string { return a.values[name] }

// Parse reads the arguments after the program's name. Its errors never quote what might be a password.
func Parse(args []string) (*Args, error) {
	args, err := expandFiles(args)
	if err != nil {
		return nil, err
	}
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		switch args[0] {
		case "export":
			args = args[1:]
		case "help":
			args = []string{"--help"}
		default:
			return nil, fmt.Errorf("no such tool: %s. Of Sqoop's tools, only export is provided", args[0])
		}
	}
	a := &Args{Properties: storage.Properties{}, values: map[string]string{}}
	if args, err = a.readGeneric(args); err != nil {
		return nil, err
	}
	if end := slices.Index(args, "--"); end >= 0 {
		args, a.Extra = args[:end], args[end+1:]
	}
	return a, a.readOptions(args)
}

// readGeneric reads Hadoop's own options, which come first, and returns the rest. Whatever their order, -D wins.
func (a *Args) readGeneric(args []string) ([]string, error) {
	defined := storage.Properties{}
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		name, value, joined := strings.Cut(strings.TrimLeft(args[0], "-"), "=")
		if rest, ok := strings.CutPrefix(args[0], "-D"); ok && rest != "" {
			name, value, joined = "D", rest, true
		}
		if !slices.Contains([]string{"D", "conf", "fs", "jt", "libjars", "files", "archives", "tokenCacheFile"}, name) {
			break
		}
		if args = args[1:]; !joined {
			if len(args) == 0 {
				return nil, fmt.Errorf("Missing argument for option: %s", name) //nolint:staticcheck // Sqoop's words
			}
			value, args = args[0], args[1:]
		}
		switch name {
		case "D":
			key, setting, _ := strings.Cut(value, "=")
			defined[key] = setting
		case "fs":
			if a.Properties["fs.defaultFS"] = value; value == "local" {
				a.Properties["fs.defaultFS"] = "file:///"
			} else if !strings.Contains(value, "/") {
				a.Properties["fs.defaultFS"] = "hdfs://" + value
			}
		case "conf":
			if err := a.Properties.ReadXML(strings.TrimPrefix(value, "file:")); err != nil {
				return nil, fmt.Errorf("-conf %s: %w", value, err)
			}
		}
	}
	maps.Copy(a.Properties, defined)
	return args, nil
}

var (
	optionName    = regexp.MustCompile(`^--?([\w-]+)(?:=(?s:(.*)))?$`)
	joinedMappers = regexp.MustCompile(`^-m(\d+)$`)
)

// lookUp returns the option that an argument names, with any value that is joined to it.
func lookUp(arg string) (o option, value string, joined, ok bool) {
	m := optionName.FindStringSubmatch(joinedMappers.ReplaceAllString(arg, "-m=$1"))
	if m == nil {
		return o, "", false, false
	}
	i := slices.IndexFunc(options, func(o option) bool { return o.name == m[1] || o.short == m[1] })
	if i < 0 {
		return o, "", false, false
	}
	return options[i], m[2], m[2] != "" || strings.HasSuffix(arg, "="), true
}

func (a *Args) readOptions(args []string) error {
	for last := ""; len(args) > 0; {
		o, value, joined, ok := lookUp(args[0])
		if !ok {
			return unrecognized(args[0], last)
		}
		if args, last = args[1:], o.name; o.value != "" && !joined {
			if _, _, _, isOption := lookUp(strings.Join(args[:min(1, len(args))], "")); len(args) == 0 || isOption {
				return fmt.Errorf("Missing argument for option: %s", o.name) //nolint:staticcheck // Sqoop's words
			}
			value, args = args[0], args[1:]
		}
		if o.instead != "" {
			return fmt.Errorf("--%s is not supported: %s", o.name, o.instead)
		}
		if len(value) > 1 && value[0] == '"' && strings.IndexByte(value[1:], '"') == len(value)-2 {
			value = value[1 : len(value)-1]
		}
		if !a.Has(o.name) { // as in Sqoop, the first of a repeat wins
			a.values[o.name] = value
		}
	}
	return nil
}

func unrecognized(arg, last string) error {
	var names []string
	for _, o := range options {
		names = append(names, o.name)
	}
	arg, _, _ = strings.Cut(arg, "=")
	advice := "see `exporter --help`"
	switch near := suggest.Among(strings.TrimLeft(arg, "-"), names); {
	case strings.HasPrefix(arg, "-D") || arg == "-conf" || arg == "-fs":
		advice = "put Hadoop's options first, right after `export`"
	case last == "password" && !strings.HasPrefix(arg, "--") || strings.Contains(arg, ":"):
		arg, advice = "(not shown)", "it follows --"+last+": put a value that holds spaces in quotes"
	case strings.HasPrefix(near, "did you mean"):
		advice = strings.Replace(near, `"`, `"--`, 1)
	}
	return fmt.Errorf("Unrecognized argument: %s: %s", arg, advice) //nolint:staticcheck // Sqoop's words
}

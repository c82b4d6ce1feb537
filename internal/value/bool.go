package value

import (
	"errors"
	"strings"
)

// ParseBool returns 1 or 0 for any of the usual spellings.
func ParseBool(text []byte) (int64, error) {
	switch strings.ToLower(string(text)) {
	case "1", "true", "t", "yes", "y", "on":
		return 1, nil
	case "0", "false", "f", "no", "n", "off":
		return 0, nil
	}
	return 0, errors.New("it is not a boolean: write true or false, Y or N, 1 or 0")
}

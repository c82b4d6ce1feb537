package database

import (
	"fmt"
	"strings"
	"testing"

	"logmill/internal/dialect"
)

// However a URL goes on after its password, neither an error nor the database's name shows it.
func FuzzURL(f *testing.F) {
	const secret = "hush-7731"
	starts := []string{
		"jdbc:mysql://h/d?password=%s", "jdbc:mariadb://u:%s@h", "jdbc:postgresql://h:1,[::1]/d?password=%s", "jdbc:sqlserver://h\\i;password=%s",
		"jdbc:sqlserver://h;password={%s", "jdbc:jtds:sqlserver://h/d;password=%s", "jdbc:oracle:thin:u/%s", "jdbc:oracle:thin:u/\"%s",
	}
	for i := range starts {
		for _, rest := range []string{"", "/d?sslMode=x&connectTimeout=y", "}};encrypt=x", "\"@//h:1/s", "@(DESCRIPTION=(ADDRESS=(HOST=h)(PORT=1)))", "@h:1:s", "%zz @:/"} {
			f.Add(uint8(i), rest)
		}
	}
	f.Fuzz(func(t *testing.T, start uint8, rest string) {
		if strings.Contains(rest, secret) {
			return
		}
		// Open does not connect.
		db, err := Open(dialect.Address{URL: fmt.Sprintf(starts[int(start)%len(starts)], secret) + rest})
		shown := fmt.Sprint(err)
		if err == nil {
			shown = db.Name
		}
		if strings.Contains(shown, secret) {
			t.Errorf("it shows %s", shown)
		}
	})
}

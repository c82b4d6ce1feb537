package sqoop

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"logmill/internal/dialect"
	"logmill/internal/load"
)

// is reports whether the URL is of one of the kinds.
func (a *Args) is(kinds ...string) bool {
	for _, kind := range kinds {
		if strings.HasPrefix(a.Get("connect"), "jdbc:"+kind+":") {
			return true
		}
	}
	return false
}

// readConnector reads the settings that only one database's connector knows. Sqoop ignores them on any other.
func (a *Args) readConnector(e *load.Export) (err error) {
	switch {
	case a.is("postgresql"):
		e.Schema, err = a.extraValue("schema")
	case a.is("sqlserver", "jtds"):
		err = a.readSQLServer(e)
	case a.is("oracle"):
		err = a.readOracle(e)
	}
	return err
}

// extra finds an option after --, and returns the arguments from it on.
func (a *Args) extra(name string) []string {
	for i, arg := range a.Extra {
		if option, _, _ := strings.Cut(arg, "="); option == "--"+name || option == "-"+name {
			return a.Extra[i:]
		}
	}
	return nil
}

func (a *Args) extraValue(name string) (string, error) {
	args := a.extra(name)
	if args == nil {
		return "", nil
	}
	if _, value, joined := strings.Cut(args[0], "="); joined {
		return value, nil
	}
	if len(args) == 1 {
		return "", fmt.Errorf("--%s needs a value", name)
	}
	return args[1], nil
}

func (a *Args) enabled(property string) bool {
	return strings.EqualFold(strings.TrimSpace(a.Properties[property]), "true")
}

// hints matches all that an INSERT takes, and nothing that could end the list.
var hints = regexp.MustCompile(`^(\s*[A-Za-z_]+\s*(,|$))*$`)

func (a *Args) readSQLServer(e *load.Export) (err error) {
	e.KeepIdentity = a.extra("identity-insert") != nil || a.enabled("org.apache.sqoop.manager.sqlserver.table.identity")
	if a.extra("non-resilient") == nil {
		e.Reconnects = 3
	}
	if e.Schema, err = a.extraValue("schema"); err != nil {
		return err
	}
	if e.Hints, err = a.extraValue("table-hints"); err == nil && !hints.MatchString(e.Hints) {
		err = fmt.Errorf("--table-hints %q is not a list of hints: write words such as TABLOCK, with commas between", e.Hints)
	}
	return err
}

func (a *Args) readOracle(e *load.Export) error {
	if a.Properties["oraoop.template.table"] != "" || a.enabled("oraoop.partitioned") || a.enabled("oraoop.drop.table") {
		return errors.New("oraoop.template.table, oraoop.partitioned and oraoop.drop.table are not supported: make the table before the export, and leave them out")
	}
	if e.Key != nil {
		e.Key = append(e.Key, splitList(a.Properties["oraoop.update.key.extra.columns"])...)
	}
	if a.enabled("oraoop.export.merge") {
		if e.Mode = dialect.Upsert; e.Key == nil {
			return errors.New("oraoop.export.merge needs --update-key: add it")
		}
	}
	return nil
}

// oracleSetup returns the statements that the user wants run on each connection.
func (a *Args) oracleSetup() (statements []string) {
	for statement := range strings.SplitSeq(a.Properties["oraoop.oracle.session.initialization.statements"], ";") {
		if statement = strings.TrimSpace(statement); a.is("oracle") && !strings.HasPrefix(statement, "--") {
			statements = append(statements, statement)
		}
	}
	return statements
}

package sqoop

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"logmill/internal/dialect"
	"logmill/internal/load"
	"logmill/internal/rowfile"
	"logmill/internal/storage"
	"logmill/internal/suggest"
	"logmill/internal/value"
)

// conflicts lists options that cannot go together, and needs those of which the first needs the second.
var (
	conflicts = [][2]string{
		{"table", "call"}, {"update-key", "staging-table"}, {"update-key", "call"}, {"staging-table", "call"}, {"validate", "call"},
		{"load-id", "staging-table"}, {"class-name", "package-name"},
		{"password-file", "password"}, {"password-file", "P"}, {"password-alias", "password"}, {"password-alias", "P"}, {"password-alias", "password-file"},
	}
	needs = [][2]string{{"clear-staging-table", "staging-table"}, {"max-errors", "reject-file"}, {"reject-file", "max-errors"}}
)

// sqoopsOwn matches the classes that come with Sqoop, and whose work is done here.
var sqoopsOwn = regexp.MustCompile(`^(org\.apache|com\.cloudera)\.sqoop\.(manager\.[\w.]+|validation\.(RowCountValidator|AbsoluteValidationThreshold|AbortOnFailureHandler)|util\.password\.(File|CredentialProvider)PasswordLoader)$`)

func (a *Args) check() error {
	for _, pair := range conflicts {
		if a.Has(pair[0]) && a.Has(pair[1]) {
			return fmt.Errorf("--%s and --%s cannot be used together: leave one out", pair[0], pair[1])
		}
	}
	for _, pair := range needs {
		if a.Has(pair[0]) && !a.Has(pair[1]) && a.Get(pair[0]) != "0" {
			return fmt.Errorf("--%s needs --%s: add it", pair[0], pair[1])
		}
	}
	for _, class := range []string{
		a.Get("connection-manager"), a.Get("validator"), a.Get("validation-threshold"), a.Get("validation-failurehandler"), a.Properties[passwordLoader],
	} {
		if class != "" && !sqoopsOwn.MatchString(class) {
			return fmt.Errorf("the class %s cannot be used, because no Java runs here: leave it out, and do its work before or after the export", class)
		}
	}
	switch {
	case a.Get("connect") == "":
		return errors.New("Required argument --connect is missing: give a JDBC URL") //nolint:staticcheck // Sqoop's words
	case a.Get("table")+a.Get("call") == "":
		return errors.New("Export requires a --table or a --call argument") //nolint:staticcheck // Sqoop's words
	case a.Get("export-dir") == "":
		return errors.New("Export requires an --export-dir argument") //nolint:staticcheck // Sqoop's words
	case a.Has("staging-table") && strings.EqualFold(a.Get("staging-table"), a.Get("table")):
		return errors.New("--staging-table names the target itself: name another table")
	case a.Has("load-id") && (a.Get("load-id") == "" || len(a.Get("load-id")) > load.MaxLoadID || strings.TrimSpace(a.Get("load-id")) != a.Get("load-id")):
		return fmt.Errorf("--load-id takes from 1 to %d characters, with no spaces around them", load.MaxLoadID)
	}
	return nil
}

// plan returns the Export that the options ask for, short of its database and its files.
func (a *Args) plan() (*load.Export, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	e := &load.Export{
		Table: a.Get("table") + a.Get("call"), Columns: splitList(a.Get("columns")), Key: splitList(a.Get("update-key")),
		Input: &rowfile.Input{Chosen: a.Has("columns")}, Zone: time.Local,
		Staging: a.Get("staging-table"), ClearStaging: a.Has("clear-staging-table"), Validate: a.Has("validate"),
		LoadID: a.Get("load-id"), DryRun: a.Has("dry-run"),
	}
	var perStatement, perTransaction int
	err := cmp.Or(
		a.readMode(e), a.readText(e), a.readMappings(e), a.readConnector(e),
		readInt("--num-mappers", a.Get("num-mappers"), &e.Writers),
		readInt("--max-errors", a.Get("max-errors"), &e.MaxErrors),
		readInt(recordsPerStatement, a.Properties[recordsPerStatement], &perStatement),
		readInt(statementsPerTransaction, a.Properties[statementsPerTransaction], &perTransaction),
	)
	e.Writers, e.MaxErrors = cmp.Or(max(0, e.Writers), 4), max(0, e.MaxErrors)
	e.CommitEvery = max(0, perTransaction) * cmp.Or(max(0, perStatement), 100)
	return e, err
}

const (
	recordsPerStatement      = "sqoop.export.records.per.statement"
	statementsPerTransaction = "sqoop.export.statements.per.transaction"
)

func readInt(name, text string, into *int) error {
	n, err := strconv.ParseInt(cmp.Or(strings.TrimSpace(text), "0"), 10, 32)
	if *into = int(n); err != nil {
		return fmt.Errorf("%s takes a whole number, not %q", name, text)
	}
	return nil
}

func splitList(text string) (names []string) {
	for name := range strings.SplitSeq(text, ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func (a *Args) readMode(e *load.Export) error {
	mode, known := map[string]dialect.Mode{"": dialect.Update, "updateonly": dialect.Update, "allowinsert": dialect.Upsert}[a.Get("update-mode")]
	switch {
	case !known:
		return fmt.Errorf("--update-mode %q is unknown: use updateonly or allowinsert", a.Get("update-mode"))
	case a.Has("update-key") && e.Key == nil || a.Has("columns") && e.Columns == nil:
		return errors.New("--update-key and --columns take the names of columns, with commas between")
	case e.Key != nil:
		e.Mode = mode
	case a.Has("call"):
		e.Mode = dialect.Call
	case a.Has("update-mode"):
		slog.Warn("--update-mode does nothing without --update-key: the rows will be inserted")
	}
	return nil
}

var javaTypes = map[string]dialect.Column{
	"String":     {Type: value.Type{Kind: value.Text}},
	"Integer":    {Type: value.Type{Kind: value.Int}, Bits: 32},
	"Long":       {Type: value.Type{Kind: value.Int}, Bits: 64},
	"Float":      {Type: value.Type{Kind: value.Float}, Bits: 32, Traits: dialect.NonFinite},
	"Double":     {Type: value.Type{Kind: value.Float}, Bits: 64, Traits: dialect.NonFinite},
	"Boolean":    {Type: value.Type{Kind: value.Bool}},
	"BigDecimal": {Type: value.Type{Kind: value.Decimal}, Traits: dialect.AnyScale},
	"Date":       {Type: value.Type{Kind: value.Date}},
	"Time":       {Type: value.Type{Kind: value.Clock}},
	"Timestamp":  {Type: value.Type{Kind: value.Timestamp, Scale: 9}},
}

func (a *Args) readMappings(e *load.Export) error {
	e.ReadAs = map[string]dialect.Column{}
	for _, mapping := range splitList(a.Get("map-column-java")) {
		column, class, _ := strings.Cut(mapping, "=")
		class = strings.TrimSpace(class[strings.LastIndexByte(class, '.')+1:])
		as, ok := javaTypes[class]
		if !ok {
			return fmt.Errorf("--map-column-java %s: the type is unknown: %s", mapping, suggest.Among(class, slices.Sorted(maps.Keys(javaTypes))))
		}
		as.Declared = class
		e.ReadAs[strings.TrimSpace(column)] = as
	}
	return nil
}

const recursive = "mapreduce.input.fileinputformat.input.dir.recursive"

// findFiles lists the input as Hadoop does.
func (a *Args) findFiles(files *storage.FS) ([]storage.File, error) {
	path, err := files.Qualify(a.Get("export-dir"))
	if err != nil {
		return nil, err
	}
	deep, err := files.Property(recursive)
	if err != nil {
		return nil, err
	}
	found, err := files.Find([]string{path}, storage.Filter{
		Hidden: func(name string) bool { return name[0] == '_' || name[0] == '.' }, Flat: !strings.EqualFold(deep, "true"), MustMatch: true,
	})
	if _, nested := errors.AsType[*storage.NestedError](err); nested {
		return nil, fmt.Errorf("--export-dir: %w: name its files with a glob, or add -D %s=true", err, recursive)
	} else if err != nil {
		return nil, fmt.Errorf("--export-dir: %w", err)
	}
	return found, nil
}

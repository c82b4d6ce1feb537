package standin

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// A grammar collects statements, for a parser that was written elsewhere.
type grammar struct {
	mu    sync.Mutex
	noted map[string]bool
	// parse fails if any of the statements is malformed.
	parse func(tools string, statements []string) *exec.Cmd
}

var transactSQL = &grammar{noted: map[string]bool{}, parse: func(tools string, statements []string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(tools, "python/bin/maxdop"), "--parser-version", "2016")
	cmd.Stdin = strings.NewReader(strings.Join(statements, "\nGO\n"))
	return cmd
}}

const parsePLSQL = `
const {antlr4tsSQL, SQLDialect} = require('antlr4ts-sql');
const sql = new antlr4tsSQL(SQLDialect.PLSQL), failing = [{syntaxError: () => process.exit(1)}];
for (const statement of require('fs').readFileSync(0, 'utf8').split('\0')) {
	sql.getParseTree(sql.getParser(sql.getTokens(statement.replace(/;?$/, ';'), failing), failing));
}`

var plSQL = &grammar{noted: map[string]bool{}, parse: func(tools string, statements []string) *exec.Cmd {
	cmd := exec.Command("node", "-e", parsePLSQL)
	cmd.Dir, cmd.Stdin = tools, strings.NewReader(strings.Join(statements, "\x00"))
	return cmd
}}

func (g *grammar) note(statement string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !strings.HasPrefix(statement, "CREATE TABLE t (") { // a test's own, which may be newer than a grammar; ours quote the name
		g.noted[statement] = true
	}
}

// malformed returns those of the statements that do not parse, which it finds by halving.
func (g *grammar) malformed(statements []string) []string {
	if len(statements) == 0 || g.parse(os.Getenv(ToolsVariable), statements).Run() == nil {
		return nil
	}
	if half := len(statements) / 2; half > 0 {
		return append(g.malformed(statements[:half]), g.malformed(statements[half:])...)
	}
	return statements
}

// CheckGrammar parses every statement that a stand-in has been sent in this process.
func CheckGrammar() (err error) {
	for _, g := range []*grammar{transactSQL, plSQL} {
		statements := slices.Sorted(maps.Keys(g.noted))
		if len(statements) > 0 && len(g.malformed([]string{"SELECT 1 FROM t", "UPDATE t SET WHERE"})) != 1 {
			return errors.New("a parser is broken: it does not tell a good statement from a bad one")
		}
		for _, statement := range g.malformed(statements) {
			err = errors.Join(err, fmt.Errorf("this does not parse: %.2000s", statement))
		}
	}
	return err
}

package dialect

import (
	"fmt"
	"strings"
)

// OrderColumn numbers the rows of a Stage as they came.
const OrderColumn = "logmill_row"

// A Stage is a temporary table through which a Write is made with set-based statements.
// In those, it is called s and the target t.
type Stage struct {
	Dialect
	*Write
	// Name is ready to put in a statement.
	Name string
}

func (s Stage) eachKey(format, separator string) string {
	var terms []string
	for _, key := range s.Keys() {
		terms = append(terms, fmt.Sprintf(format, s.Quote(key)))
	}
	return strings.Join(terms, separator)
}

// On returns the condition on which a staged row matches one of the target.
func (s Stage) On() string { return s.eachKey("t.%s = s.%[1]s", " AND ") }

// Winners returns the staged rows, leaving out each that a later one with its key would overwrite.
// The database decides which keys are the same; one with a NULL is the same as no other.
func (s Stage) Winners(distinct bool) string {
	if distinct {
		return s.Name + " s"
	}
	return fmt.Sprintf("(SELECT * FROM (SELECT a.*, ROW_NUMBER() OVER (PARTITION BY %s ORDER BY %s DESC) AS logmill_rank FROM %s a) b "+
		"WHERE logmill_rank = 1 OR %s) s", s.eachKey("%s", ", "), OrderColumn, s.Name, s.eachKey("%s IS NULL", " OR "))
}

// Unmatched returns the FROM and WHERE clauses that keep those of the rows that the target lacks.
func (s Stage) Unmatched(rows string) string {
	return fmt.Sprintf("FROM %s LEFT JOIN %s t ON %s WHERE t.%s IS NULL", rows, Qualified(s, s.Table), s.On(), s.Quote(s.Keys()[0]))
}

// Select returns a query for the written columns, in the order in which the rows came, given its other clauses.
func (s Stage) Select(clauses string) string {
	var names []string
	for _, c := range s.Columns {
		names = append(names, "s."+s.Quote(c.Name))
	}
	return fmt.Sprintf("SELECT %s %s ORDER BY s.%s", strings.Join(names, ", "), clauses, OrderColumn)
}

// Shape returns a query with no rows and the written columns, each of its own type and collation, but taking NULL.
func (s Stage) Shape() string {
	var names []string
	for _, c := range s.Columns {
		names = append(names, "t."+s.Quote(c.Name))
	}
	return fmt.Sprintf("SELECT %s FROM (SELECT 1 AS one) d LEFT JOIN %s t ON 1 = 0 WHERE 1 = 0", strings.Join(names, ", "), Qualified(s, s.Table))
}

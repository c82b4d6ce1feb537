package standin

import (
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A sqlServerSession keeps what SQL Server keeps for a connection, and H2 does not.
type sqlServerSession struct {
	db   *Database
	conn *h2Conn
	// temporaries counts the temporary tables made. Each gets a name of its own, because dropping one would commit.
	temporaries   int
	inTransaction bool
	ownIdentity   bool
	patience      time.Duration
	bulkTable     string
	// locksBefore is the lock that it held at its savepoint.
	locksBefore lockMode
}

type tdsError struct {
	number  int
	message string
}

func (e *tdsError) Error() string { return e.message }

func (db *Database) serveTDS(conn net.Conn, password string, certificate tls.Certificate) {
	defer conn.Close()
	w, err := greet(conn, certificate)
	if err != nil {
		return
	}
	_, _, message, err := w.receive()
	if err != nil {
		return
	}
	var r reply
	switch l := readLogin(message); {
	case l.user != "logmill" || l.password != password:
		r.fail(18456, "Login failed for user '"+l.user+"'.")
		r.done(doneError, 0)
	case l.database != db.name:
		r.fail(4060, "Cannot open database.")
		r.done(doneError, 0)
	default:
		r.welcome(l)
	}
	address, _ := bridgeAddress()
	s := &sqlServerSession{db: db, patience: time.Minute}
	if s.conn, err = dialH2(address, db.h2URL); err != nil {
		return
	}
	defer func() {
		_, _ = s.conn.run("ROLLBACK")
		s.hold(unlocked)
		_ = s.conn.Close()
	}()
	for w.send(packetReply, r.Bytes()) == nil {
		kind, reset, message, err := w.receive()
		if err != nil {
			return
		}
		if r.Reset(); reset {
			s.temporaries, s.patience = s.temporaries+1, time.Minute
		}
		db.RoundTrips.Add(1)
		if changed, err := s.answer(kind, &reader{message}, &r); err != nil {
			s.refuse(&r, err)
		} else if kind == packetAttention {
			r.done(doneAttention, 0)
		} else {
			r.done(doneCount, changed)
		}
	}
}

// refuse reports an error. Like SQL Server, it follows one with another, and rolls back after a deadlock or a conversion.
func (s *sqlServerSession) refuse(r *reply, err error) {
	const unknown, terminated = 102, 3621
	number := unknown
	if refusal, ok := errors.AsType[*tdsError](err); ok {
		number = refusal.number
	} else if refusal, ok := errors.AsType[*h2Error](err); ok && sqlServer.numbers[refusal.code] != 0 {
		number = sqlServer.numbers[refusal.code]
	}
	r.fail(number, err.Error())
	r.fail(terminated, "The statement has been terminated.")
	if s.inTransaction && (number == 1205 || number == 241 || number == 245 || number == 3609) {
		_ = s.end(r, "ROLLBACK", rolledBack)
	}
	r.done(doneError, 0)
}

func (s *sqlServerSession) end(r *reply, statement string, change byte) error {
	_, err := s.conn.run(statement)
	s.inTransaction = change == began
	s.hold(unlocked)
	r.transaction(change)
	return err
}

func (s *sqlServerSession) answer(kind byte, message *reader, r *reply) (changed int, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = &tdsError{4804, fmt.Sprint("the stream is malformed: ", fault)}
		}
	}()
	if kind != packetBulk && kind != packetAttention {
		message.take(int(little.Uint32(message.rest))) // the headers
	}
	switch kind {
	case packetBulk:
		return s.copyIn(message)
	case packetBatch:
		return s.runBatch(fromUTF16(message.rest), nil, r)
	case packetRPC:
		statement, arguments := readCall(message)
		if len(arguments) > 2098 {
			return 0, &tdsError{8003, "the request has too many parameters"}
		}
		if strings.Contains(statement, "CREATE TABLE [#") { // it ends with the call
			defer func() { s.temporaries++ }()
		}
		return s.runBatch(statement, arguments, r)
	case packetTransaction:
		switch message.number(2) {
		case 5:
			return 0, s.end(r, "BEGIN", began)
		case 7:
			return 0, s.end(r, "COMMIT", committed)
		}
		return 0, s.end(r, "ROLLBACK", rolledBack)
	}
	return 0, nil
}

var (
	setting    = regexp.MustCompile(`^SET (\w+).* (\w+)$`)
	formatOf   = regexp.MustCompile(`^select \* from (\S+) SET FMTONLY OFF$`)
	insertBulk = regexp.MustCompile(`^INSERT BULK (\S+) .* WITH \(CHECK_CONSTRAINTS,FIRE_TRIGGERS,KEEP_NULLS\)$`)
	execute    = regexp.MustCompile(`^EXEC (\S+) (.*)$`)
)

func (s *sqlServerSession) runBatch(batch string, arguments []cell, r *reply) (changed int, err error) {
	if number := s.db.receive(batch); number != 0 {
		return 0, &tdsError{number, "an injected error"}
	}
	if !strings.HasPrefix(batch, "INSERT BULK") { // the driver's own, which only the protocol has
		transactSQL.note(batch)
	}
	m := mask(batch)
	if defined, err := s.db.define(s.conn, m); defined {
		return 0, err
	}
	for statement := range strings.SplitSeq(strings.TrimSuffix(m.text, ";"), "; ") {
		n, failed := s.run(m, strings.TrimSpace(statement), arguments, r)
		if changed += n; err == nil { // the batch goes on
			err = failed
		}
	}
	return changed, err
}

func (s *sqlServerSession) run(m *masked, statement string, arguments []cell, r *reply) (changed int, err error) {
	temporary := func(statement string) string {
		return strings.ReplaceAll(statement, `"#logmill_stage"`, fmt.Sprintf(`"#logmill_stage%d"`, s.temporaries))
	}
	if parts := execute.FindStringSubmatch(statement); parts != nil {
		statement = s.db.inline(m, parts[1], parts[2])
	}
	switch shown := m.show(statement); {
	case setting.MatchString(statement):
		return 0, s.set(setting.FindStringSubmatch(statement))
	case formatOf.MatchString(statement):
		return 0, s.describe(temporary(m.show(formatOf.FindStringSubmatch(statement)[1])), r)
	case insertBulk.MatchString(statement):
		s.bulkTable = temporary(m.show(insertBulk.FindStringSubmatch(statement)[1]))
		return 0, nil
	case strings.HasPrefix(statement, "INSERT BULK"):
		return 0, errors.New("this bulk copy would skip constraints or triggers, or put defaults for NULLs")
	case strings.HasPrefix(shown, `DROP TABLE IF EXISTS "#`):
		return 0, nil
	case strings.HasPrefix(shown, `CREATE TABLE "#`):
		s.temporaries++
		statement = "CREATE LOCAL TEMPORARY " + statement[len("CREATE "):] + " ON COMMIT DROP TRANSACTIONAL"
	case strings.Contains(statement, "(UPDLOCK, SERIALIZABLE)"):
		err = s.lock(exclusive)
	case strings.HasPrefix(statement, "SAVE "):
		s.locksBefore = s.held()
	case strings.HasPrefix(statement, "ROLLBACK "):
		defer s.hold(s.locksBefore)
	}
	if s.ownIdentity {
		statement = strings.Replace(statement, ") SELECT ", ") OVERRIDING SYSTEM VALUE SELECT ", 1)
	}
	if err == nil {
		statement, err = s.db.translate(m, statement)
	}
	if err != nil {
		return 0, err
	}
	answer, err := s.conn.run(temporary(statement), arguments...)
	if err == nil && answer.names != nil {
		r.result(answer)
	}
	return answer.changed, err
}

func (s *sqlServerSession) set(parts []string) (err error) {
	switch parts[1] {
	case "IDENTITY_INSERT":
		s.ownIdentity = parts[2] == "ON"
	case "LOCK_TIMEOUT":
		s.patience, _ = time.ParseDuration(parts[2] + "ms")
		_, err = s.conn.run(parts[0])
	}
	return err
}

// describe gives a table's columns with the types that SQL Server would, which decide how the driver encodes them.
func (s *sqlServerSession) describe(table string, r *reply) error {
	found, err := s.conn.run(`SELECT c.column_name, d.base, c.is_nullable, d.bytes, d.digits, d.places FROM INFORMATION_SCHEMA.columns c
		JOIN DECLARED d ON d.name = c.domain_name WHERE UPPER(?) IN (UPPER('"' || c.table_name || '"'), UPPER('"' || c.table_schema || '"."' || c.table_name || '"'))
		ORDER BY c.ordinal_position`, textCell(table))
	if err == nil && len(found.rows) == 0 {
		return &tdsError{208, "Invalid object name " + table}
	}
	var names []cell
	var types []wireType
	for _, row := range found.rows {
		number := func(i int) int { n, _ := strconv.Atoi(row[i].data); return n }
		ids := typeIDs[row[1].data]
		if row[2].data == "NO" && ids[1] != 0 {
			ids[0] = ids[1]
		}
		names, types = append(names, row[0]), append(types, wireType{ids[0], number(3) & unlimited, number(4), number(5)})
	}
	r.columns(names, types)
	return err
}

func (s *sqlServerSession) copyIn(message *reader) (int, error) {
	if s.db.Discard.Load() {
		return math.MaxInt32, nil
	}
	names, rows := readBulk(message)
	if number := s.db.receive(fmt.Sprintf("(%d rows for %s)", len(rows), s.bulkTable)); number != 0 {
		return 0, &tdsError{number, "an injected error"}
	}
	if !strings.HasPrefix(s.bulkTable, `"#`) && s.bulkTable != `"logmill_ledger"` {
		if err := s.lock(shared); err != nil {
			return 0, err
		}
	}
	if len(rows) == 0 {
		return 0, nil
	}
	for i, name := range names {
		names[i] = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	_, _ = s.conn.run("SAVEPOINT bulk")
	stored, err := s.conn.runEach(fmt.Sprintf("INSERT INTO %s (%s) VALUES (?%s)", s.bulkTable, strings.Join(names, ", "), strings.Repeat(", ?", len(names)-1)), rows, false)
	if err != nil { // it is one statement
		_, _ = s.conn.run("ROLLBACK TO SAVEPOINT bulk")
	}
	return stored.changed, err
}

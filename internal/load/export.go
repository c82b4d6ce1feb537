package load

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"logmill/internal/database"
	"logmill/internal/dialect"
	"logmill/internal/extsort"
	"logmill/internal/rowfile"
)

// An Export loads files of records into one table, all or nothing.
//
// It reads and checks every record, sorts them by key, gives each writer its own range of keys,
// and commits the writers together once all have succeeded.
type Export struct {
	DB *database.DB
	// Schema may be empty. Table names a procedure, if the Mode is Call.
	Schema, Table string
	Mode          dialect.Mode
	// Columns lists those that the fields fill, and is nil for all. Key lists those that an Update or Upsert matches on.
	Columns, Key []string

	Input *rowfile.Input
	// TextNulls and OtherNulls list how text input spells NULL, in columns of text and in others.
	TextNulls, OtherNulls []string
	// ReadAs gives the type to read a column's fields as, before they are read as its own.
	ReadAs map[string]dialect.Column
	// Zone is that of times without an offset.
	Zone *time.Location

	// Staging, if set, is a table that gets the rows first. ClearStaging allows it to hold some beforehand.
	Staging      string
	ClearStaging bool
	// Validate requires the table to end up with as many rows as are loaded.
	Validate bool
	// Writers is the most connections to write with.
	Writers int
	// Reconnects is how often to start again after losing a connection.
	Reconnects int
	// KeepIdentity consents to writing a Guarded column. Hints go to dialect.Write.
	KeepIdentity bool
	Hints        string
	// CommitEvery, if set, gives up all or nothing: each writer commits after so many rows.
	CommitEvery int
	// LoadID, if set, keeps the load in the ledger, so that repeating it adds only what is missing.
	LoadID string
	// MaxErrors is how many records may be left out. Reject gets each, before anything is committed.
	MaxErrors int
	Reject    func(Rejects) error
	DryRun    bool
	// Progress hears of the rows that are read and then of those that are written. A total of -1 is unknown.
	Progress func(step string, total int64) (add func(rows int))
}

// A Summary accounts for an Export's records: each is written, rejected, or was loaded before.
type Summary struct {
	Read int64 `json:"read"`
	// Written counts the records that were committed, and Unmatched those of them that found no row to update.
	Written   int64 `json:"written"`
	Unmatched int64 `json:"unmatched"`
	Rejected  int64 `json:"rejected"`
	// Skipped counts those that the ledger already had.
	Skipped int64 `json:"skipped"`
	Writers int   `json:"writers"`
	// Untracked says that the table cannot roll back, so that after a failure it may hold more than were Written.
	Untracked bool `json:"-"`
}

// Run does the Export. The Summary is true even if there is an error.
func (e *Export) Run(ctx context.Context) (Summary, error) {
	r := &exportRun{Export: e, done: map[int]bool{}, enders: map[extsort.Position]error{}}
	defer func() { r.sorted.close() }()
	err := r.run(ctx)
	return r.summary, err
}

type exportRun struct {
	*Export
	// final is how the rows reach the target, and plan how they are written: the same, unless they are staged.
	final, plan dialect.Write
	sorted      *sorted
	// done holds the numbers of the chunks that are committed.
	done map[int]bool
	// enders holds the refusals of the rows that are known to end a transaction.
	enders  map[extsort.Position]error
	summary Summary
}

func (r *exportRun) run(ctx context.Context) error {
	if err := r.DB.With(ctx, func(s *dialect.Session) error { return r.resolve(ctx, s) }); err != nil {
		return err
	}
	if err := r.sort(ctx, chooseOrder(&r.final)); err != nil {
		return err
	}
	if err := r.keepRejects(nil); err != nil || r.DryRun {
		return err
	}
	if r.Staging != "" {
		return r.loadThroughStaging(ctx)
	}
	return r.load(ctx)
}

// load tries the fast way first. What that cannot do or explain, one careful writer can.
func (r *exportRun) load(ctx context.Context) error {
	const maxConflicts = 5
	a := attempt{writers: r.writers()}
	r.summary.Untracked = r.final.Table.NoRollback && r.Staging == ""
	for conflicts, reconnects := 0, 0; ; {
		err := r.attempt(ctx, a)
		_, partial := errors.AsType[*PartialError](err)
		switch {
		case err == nil || partial || ctx.Err() != nil || r.plan.Table.NoRollback:
			return err
		case errors.Is(err, errLoaded) && conflicts < maxConflicts: // another run of the same load got there first
			conflicts++
		case errors.Is(err, errStartAgain):
		case r.DB.Classify(err) == dialect.Unreachable && reconnects < r.Reconnects:
			slog.Warn(fmt.Sprintf("the connection was lost (%v): what was not committed is written again", err))
			reconnects++
			pause(ctx, time.Duration(reconnects)*time.Second)
		case r.DB.Classify(err) == dialect.Conflict && conflicts < maxConflicts:
			slog.Warn(fmt.Sprintf("a writer had to wait for a lock (%v): nothing was kept, and one writer starts again", err))
			a.writers, conflicts = 1, conflicts+1
		case refusedRow(r.DB, err) && !a.careful:
			if err := r.explainQuickly(ctx, err); err != nil {
				return err
			}
			slog.Info("the database refused a row: starting again with one writer, to find which")
			a = attempt{writers: 1, careful: true}
			// With a second unique index, whether a row is refused can depend on which came before it.
			if len(r.plan.Table.Unique) > 1 && r.sorted.order.sorts() && r.LoadID == "" && len(r.done) == 0 {
				if err := r.sort(ctx, fileOrder); err != nil {
					return err
				}
			}
		default:
			return err
		}
	}
}

// writers returns how many may write at once.
func (r *exportRun) writers() int {
	// To validate before committing, one transaction must see every row.
	if r.DB.SingleWriter || r.Validate || r.plan.Table.NoRollback || !r.replayable() {
		return 1
	}
	// These would wait for each other.
	if r.plan.Table.Entangled || r.plan.Hints != "" || r.plan.Mode != dialect.Insert && (!r.plan.Indexed() || r.DB.LocksRanges) {
		return 1
	}
	return r.Writers
}

// replayable reports whether rows can be written again when it is not known if they were committed.
// Updates have the same effect twice. An insert needs the ledger, or a key that will refuse it.
func (r *exportRun) replayable() bool {
	if r.LoadID != "" {
		return true
	}
	return r.sorted.order.sorts() && !r.sorted.nullKeys && (r.plan.Mode != dialect.Insert || r.sorted.order.unique && r.Staging == "")
}

package standin

import "time"

// H2 locks no ranges of keys. One lock for a whole database does instead: inserts share it, and UPDLOCK takes it.
type lockMode int

const (
	unlocked lockMode = iota
	shared
	exclusive
)

func (s *sqlServerSession) held() lockMode {
	s.db.mu.Lock()
	defer s.db.mu.Unlock()
	return s.db.rangesInUse[s]
}

func (s *sqlServerSession) hold(mode lockMode) {
	s.db.mu.Lock()
	defer s.db.mu.Unlock()
	s.db.rangesInUse[s] = mode
}

// lock waits for the lock, unless the wait would be a deadlock or outlast the session's patience.
func (s *sqlServerSession) lock(mode lockMode) error {
	db := s.db
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.rangesInUse[s] == shared && mode == exclusive {
		if db.upgradingLock {
			return &tdsError{1205, "the transaction was chosen as the victim of a deadlock"}
		}
		db.upgradingLock = true
		defer func() { db.upgradingLock = false }()
	}
	for deadline := time.Now().Add(s.patience); time.Now().Before(deadline); {
		blocked := false
		for other, held := range db.rangesInUse {
			blocked = blocked || other != s && held != unlocked && max(held, mode) == exclusive
		}
		if !blocked {
			db.rangesInUse[s] = max(db.rangesInUse[s], mode)
			return nil
		}
		db.mu.Unlock()
		time.Sleep(5 * time.Millisecond)
		db.mu.Lock()
	}
	return &tdsError{1222, "the lock request timed out"}
}

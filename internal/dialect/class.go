package dialect

// A ClassedError is an error whose Class does not come from a driver.
type ClassedError struct {
	Class Class
	Err   error
}

func (e *ClassedError) Error() string { return e.Err.Error() }

func (e *ClassedError) Unwrap() error { return e.Err }

// Class is what can be done about an error.
type Class uint8

// The classes.
const (
	Fatal       Class = iota
	Unreachable       // the database is down, or the connection was lost
	Conflict          // a deadlock or a lock's timeout: the transaction can be tried again
	Duplicate         // a unique index refused a row
	BadRow            // a row was refused for another reason
)

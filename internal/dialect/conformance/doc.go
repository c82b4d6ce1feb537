// Package conformance holds the tests that every dialect must pass, each against its real database.
package conformance

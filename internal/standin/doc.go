// Package standin stands in for SQL Server and Oracle in tests, since neither server can be installed with the others.
//
// SQL Server's is a TDS server, which the real driver talks to. Oracle's is a driver that keeps go-ora's rules for arguments.
// Behind both, H2 executes the statements, after the rewrites that sqlserver.go and oracle.go list,
// and grammar.go has every statement parsed by a grammar from elsewhere.
package standin

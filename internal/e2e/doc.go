// Package e2e tests the built programs as users run them.
package e2e

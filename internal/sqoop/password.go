package sqoop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"regexp"
	"strings"

	"golang.org/x/term"

	"logmill/internal/keystore"
	"logmill/internal/storage"
)

func (a *Args) password(ctx context.Context, files *storage.FS) (string, error) {
	switch {
	case a.Has("password-file"):
		name, err := files.Qualify(a.Get("password-file"))
		if err != nil {
			return "", err
		}
		text, err := files.ReadPassword(name)
		if err == nil && strings.HasSuffix(a.Properties[passwordLoader], ".CredentialProviderPasswordLoader") {
			return lookUpAlias(files, text)
		}
		return text, err
	case a.Has("password-alias"):
		return lookUpAlias(files, a.Get("password-alias"))
	case a.Has("P"):
		return askPassword(ctx)
	case a.Has("password"):
		slog.Warn("Setting your password on the command-line is insecure. Consider using -P or --password-file instead.")
	}
	return a.Get("password"), nil
}

func askPassword(ctx context.Context) (string, error) {
	in := int(os.Stdin.Fd())
	state, err := term.GetState(in)
	if err != nil {
		return "", errors.New("-P needs a terminal: use --password-file")
	}
	fmt.Fprint(os.Stderr, "Enter password: ")
	defer fmt.Fprintln(os.Stderr)
	var typed []byte
	done := make(chan error, 1)
	go func() {
		var err error
		typed, err = term.ReadPassword(in)
		done <- err
	}()
	select {
	case err := <-done:
		return string(typed), err
	case <-ctx.Done():
		return "", errors.Join(ctx.Err(), term.Restore(in, state))
	}
}

const (
	passwordLoader = "org.apache.sqoop.credentials.loader.class"
	providerPath   = "hadoop.security.credential.provider.path"
)

// provider matches jceks://file/path, and jceks://hdfs@host:port/path.
var provider = regexp.MustCompile(`^(?:local)?jceks://(\w+)(?:@([^/]*))?(/.*)$`)

func lookUpAlias(files *storage.FS, alias string) (string, error) {
	providers, err := files.Property(providerPath)
	if err != nil || providers == "" {
		return "", cmp.Or(err, errors.New("--password-alias needs a store: add -D "+providerPath+"=jceks://file/path/to/store.jceks"))
	}
	for uri := range strings.SplitSeq(providers, ",") {
		m := provider.FindStringSubmatch(strings.TrimSpace(uri))
		if m == nil {
			return "", fmt.Errorf("%s is not a store that can be read: write jceks://file/path or jceks://hdfs/path", uri)
		}
		store, err := files.ReadFile(storage.Resolve("/", m[1]+"://"+m[2]+m[3]))
		var secret []byte
		if err == nil {
			secret, err = keystore.Secret(store, cmp.Or(os.Getenv("HADOOP_CREDSTORE_PASSWORD"), "none"), alias)
		}
		if err == nil {
			return string(secret), nil
		} else if !errors.Is(err, keystore.ErrNoAlias) && !errors.Is(err, fs.ErrNotExist) {
			return "", fmt.Errorf("%s: %w", uri, err)
		}
	}
	return "", fmt.Errorf("the password's alias is not in %s, or that does not exist: see `hadoop credential list`", providers)
}

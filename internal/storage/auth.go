package storage

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/colinmarc/hdfs/v2"
	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
)

// authenticate gives a client of a secure cluster the delegation token of its container, or else the user's Kerberos ticket.
// What it cannot use, such as a ticket in the kernel's keyring, Hadoop's own client may.
func authenticate(options *hdfs.ClientOptions, authority string) error {
	if options.Token = findToken(authority, options.Addresses); options.Token != nil {
		return nil
	}
	settings, err := config.Load(cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if err != nil {
		return fmt.Errorf("%w: %w", errNeedsJava, err)
	}
	cache, err := credentials.LoadCCache(cmp.Or(strings.TrimPrefix(os.Getenv("KRB5CCNAME"), "FILE:"), fmt.Sprint("/tmp/krb5cc_", os.Getuid())))
	if err == nil {
		options.KerberosClient, err = client.NewFromCCache(cache, settings)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errNeedsJava, err)
	}
	return nil
}

// findToken returns the token for a nameservice, or for one of its NameNodes by name or by address.
func findToken(authority string, namenodes []string) *hdfs.Token {
	held, err := hdfs.LoadCredentialsFile(os.Getenv("HADOOP_TOKEN_FILE_LOCATION"))
	if err != nil {
		return nil
	}
	services := append([]string{"ha-hdfs:" + authority}, namenodes...)
	for _, namenode := range namenodes {
		if address, err := net.ResolveTCPAddr("tcp", namenode); err == nil {
			services = append(services, address.String())
		}
	}
	for _, token := range held.Tokens {
		if token.Kind == hdfs.HDFSDelegationTokenKind && slices.Contains(services, token.Service) {
			return token
		}
	}
	return nil
}

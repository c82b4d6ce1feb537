package storage

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/colinmarc/hdfs/v2"
	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
)

// authenticate gives a client of a secure cluster the user's Kerberos ticket.
// What it cannot use, such as a ticket in the kernel's keyring, Hadoop's own client may.
func authenticate(options *hdfs.ClientOptions) error {
	// The library's handshake for tokens expects a step that a real NameNode does not take.
	if os.Getenv("HADOOP_TOKEN_FILE_LOCATION") != "" {
		return fmt.Errorf("%w with a delegation token", errNeedsJava)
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

// tokenOwner returns the user whom the HDFS token in the environment stands for, if there is one.
func tokenOwner() string {
	token, err := hdfs.LoadDelegationTokenFile(os.Getenv("HADOOP_TOKEN_FILE_LOCATION"))
	// An identifier starts with a version, then the owner after its length, which up to 127 takes one byte.
	if err != nil || len(token.Identifier) < 2 || int(token.Identifier[1]) > min(127, len(token.Identifier)-2) {
		return ""
	}
	return string(token.Identifier[2:][:token.Identifier[1]])
}

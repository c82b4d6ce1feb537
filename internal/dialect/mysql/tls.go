package mysql

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"

	driver "github.com/go-sql-driver/mysql"

	"logmill/internal/dialect"
	"logmill/internal/keystore"
)

// sslModes gives the mode of each spelling of Connector/J's and of MariaDB's driver.
var sslModes = map[string]string{
	"DISABLED": "DISABLED", "PREFERRED": "PREFERRED", "REQUIRED": "REQUIRED", "VERIFY_CA": "VERIFY_CA", "VERIFY_IDENTITY": "VERIFY_IDENTITY",
	"DISABLE": "DISABLED", "TRUST": "REQUIRED", "VERIFY-CA": "VERIFY_CA", "VERIFY-FULL": "VERIFY_IDENTITY",
}

func sslMode(u *dialect.URL) string {
	switch {
	case u.Get("sslMode") != "":
		return sslModes[strings.ToUpper(u.Get("sslMode"))]
	case u.Is("useSSL", "false"):
		return "DISABLED"
	case u.Is("verifyServerCertificate", "true") || u.Get("serverSslCert") != "":
		return "VERIFY_CA"
	case u.Is("requireSSL", "true") || u.Is("useSSL", "true"):
		return "REQUIRED"
	}
	return "PREFERRED"
}

func readTLS(u *dialect.URL, config *driver.Config) (err error) {
	mode := sslMode(u)
	switch mode {
	case "":
		return errors.New("sslMode in the URL is unknown: use DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY")
	case "DISABLED":
		return nil
	}
	host, _, _ := net.SplitHostPort(u.Hosts[0])
	secure := &tls.Config{ServerName: host, InsecureSkipVerify: mode != "VERIFY_IDENTITY"}
	config.TLS, config.AllowFallbackToPlaintext = secure, mode == "PREFERRED"
	if store := cmp.Or(u.Get("trustCertificateKeyStoreUrl"), u.Get("trustStore"), u.Get("serverSslCert")); store != "" {
		if secure.RootCAs, err = keystore.Trusted(store, cmp.Or(u.Get("trustCertificateKeyStorePassword"), u.Get("trustStorePassword"))); err != nil {
			return fmt.Errorf("read the URL's trust store: %w", err)
		}
	}
	if store := cmp.Or(u.Get("clientCertificateKeyStoreUrl"), u.Get("keyStore")); store != "" {
		identity, err := keystore.Identity(store, cmp.Or(u.Get("clientCertificateKeyStorePassword"), u.Get("keyStorePassword")))
		if err != nil {
			return fmt.Errorf("read the URL's key store: %w", err)
		}
		secure.Certificates = []tls.Certificate{identity}
	}
	if mode == "VERIFY_CA" { // the chain, but not the name
		secure.VerifyConnection = func(state tls.ConnectionState) error {
			options := x509.VerifyOptions{Roots: secure.RootCAs, Intermediates: x509.NewCertPool()}
			for _, certificate := range state.PeerCertificates[1:] {
				options.Intermediates.AddCert(certificate)
			}
			_, err := state.PeerCertificates[0].Verify(options)
			return err
		}
	}
	return nil
}

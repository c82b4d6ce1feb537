// Package keystore reads the key stores that Java programs are configured with.
package keystore

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"strings"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"
)

var jksMagic = []byte{0xFE, 0xED, 0xFE, 0xED}

func read(location string) ([]byte, error) { return os.ReadFile(strings.TrimPrefix(location, "file:")) }

// Trusted returns the certificates of a trust store: JKS, PKCS #12 or PEM, at a path or a file: URL.
func Trusted(location, password string) (*x509.CertPool, error) {
	data, err := read(location)
	pool := x509.NewCertPool()
	if err != nil || pool.AppendCertsFromPEM(data) {
		return pool, err
	}
	var certificates []*x509.Certificate
	if bytes.HasPrefix(data, jksMagic) {
		certificates, err = trustedInJKS(data, password)
	} else {
		certificates, err = pkcs12.DecodeTrustStore(data, password)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w: check its password", location, err)
	}
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool, nil
}

func trustedInJKS(data []byte, password string) (certificates []*x509.Certificate, err error) {
	store := jks.New()
	if err := store.Load(bytes.NewReader(data), []byte(password)); err != nil {
		return nil, err
	}
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			certificate, err := x509.ParseCertificate(entry.Certificate.Content)
			if err != nil {
				return nil, err
			}
			certificates = append(certificates, certificate)
		}
	}
	return certificates, nil
}

// Identity returns the client's key and certificates from a PKCS #12 store.
func Identity(location, password string) (tls.Certificate, error) {
	data, err := read(location)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, leaf, chain, err := pkcs12.DecodeChain(data, password)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("%s: %w: check its password, or convert it with `keytool -importkeystore -deststoretype pkcs12`", location, err)
	}
	identity := tls.Certificate{PrivateKey: key, Certificate: [][]byte{leaf.Raw}}
	for _, certificate := range chain {
		identity.Certificate = append(identity.Certificate, certificate.Raw)
	}
	return identity, nil
}

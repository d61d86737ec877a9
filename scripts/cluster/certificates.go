package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"time"
)

// makeCertificates writes an authority's certificate, and one for loopback that it has signed, for NATS and for Postgres.
func (c *cluster) makeCertificates() error {
	authorityKey, authorityErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	key, keyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(authorityErr, keyErr); err != nil {
		return err
	}
	from := time.Now().Add(-time.Hour)
	until := time.Now().AddDate(1, 0, 0)
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Sluice's test authority"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	authorityDER, authorityErr := x509.CreateCertificate(rand.Reader, authority, authority, &authorityKey.PublicKey, authorityKey)
	ownDER, ownErr := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject: pkix.Name{CommonName: "localhost"}, NotBefore: from, NotAfter: until, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, authority, &key.PublicKey, authorityKey)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	err := errors.Join(authorityErr, ownErr, keyErr)
	for _, folder := range []string{"tls/", "postgres/"} {
		for name, block := range map[string]*pem.Block{
			"ca.crt": {Type: "CERTIFICATE", Bytes: authorityDER}, "tls.crt": {Type: "CERTIFICATE", Bytes: ownDER}, "tls.key": {Type: "PRIVATE KEY", Bytes: keyDER},
		} {
			err = errors.Join(err, c.write(folder+name, "%s", pem.EncodeToMemory(block)))
		}
	}
	return err
}

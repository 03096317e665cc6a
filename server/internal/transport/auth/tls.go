package auth

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"

	"github.com/berth-io/berth/server/internal/transport/reload"
)

// LoadTLS reads a server's certificate and key and, unless clientCAFile is empty, the
// authorities that sign its clients' certificates.
func LoadTLS(certFile, keyFile, clientCAFile string) (*reload.Value[tls.Config], error) {
	files := []string{certFile, keyFile}
	if clientCAFile != "" {
		files = append(files, clientCAFile)
	}
	return reload.Load(func(contents [][]byte) (*tls.Config, error) {
		pair, err := tls.X509KeyPair(contents[0], contents[1])
		if err != nil {
			return nil, fmt.Errorf("%s and %s are not a certificate and its key, in PEM: %w", certFile, keyFile, err)
		}
		config := &tls.Config{
			MinVersion:   tls.VersionTLS12,
			Certificates: []tls.Certificate{pair},
			NextProtos:   []string{"h2", "http/1.1"},
			// A resumed session would not meet a new certificate or new authorities.
			SessionTicketsDisabled: true,
		}
		if clientCAFile != "" {
			// Callers with a token, and health probes, show no certificate.
			config.ClientAuth, config.ClientCAs = tls.VerifyClientCertIfGiven, x509.NewCertPool()
			if !config.ClientCAs.AppendCertsFromPEM(contents[2]) {
				return nil, fmt.Errorf("%s holds no certificate in PEM", clientCAFile)
			}
		}
		return config, nil
	}, files...)
}

// Following returns a configuration that gives each new connection the current one.
func Following(current *reload.Value[tls.Config]) *tls.Config {
	return &tls.Config{
		MinVersion:         tls.VersionTLS12,
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return current.Get(), nil },
	}
}

// LoadCallers reads a callers file.
func LoadCallers(file string, haveClientCA bool) (*reload.Value[Callers], error) {
	earlier := &Callers{}
	return reload.Load(func(contents [][]byte) (*Callers, error) {
		callers, err := ParseCallers(file, contents[0], haveClientCA)
		if err == nil {
			callers.keepKeys(earlier)
			earlier = callers
		}
		return callers, err
	}, file)
}

package auth

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const secret = "SECRET-0123456789abcdef"

func TestIdentify(t *testing.T) {
	file := fmt.Sprintf("\uFEFFcallers:\r\n"+
		"  - {name: ci, role: writer, token: %s}\r\n"+
		"  - {name: ci, role: writer, token: 00000000000000000001}\r\n"+
		"  - {name: ops, role: admin, tokenSha256: %X}\r\n"+
		"  - {name: edge, role: agent, cluster: aws/edge, certificate: edge.test}\r\n", secret, sha256.Sum256([]byte("hashed")))
	callers, err := ParseCallers("callers.yaml", []byte(file), true)
	require.NoError(t, err)
	for _, c := range []struct {
		creds Credentials
		want  string
	}{
		{Credentials{Authorization: "Bearer " + secret}, "ci"},
		{Credentials{Authorization: "bearer  00000000000000000001"}, "ci"},
		{Credentials{Authorization: "Bearer hashed", Subjects: []string{"edge.test"}}, "ops"},
		{Credentials{Subjects: []string{"other", "edge.test"}}, "edge"},
		{Credentials{Authorization: "Bearer wrong", Subjects: []string{"edge.test"}}, ""},
		{Credentials{Authorization: "Basic " + secret}, ""},
		{Credentials{Authorization: secret}, ""},
		{Credentials{Authorization: "Bearer "}, ""},
		{Credentials{Subjects: []string{""}}, ""},
		{Credentials{}, ""},
	} {
		got, err := callers.Identify(c.creds)
		if c.want == "" {
			assert.Error(t, err, "%+v", c.creds)
		} else if assert.NoError(t, err, "%+v", c.creds) {
			assert.Equal(t, c.want, got.Name, "%+v", c.creds)
		}
	}
}

func TestABadCallersFileIsRefusedWithoutQuotingAToken(t *testing.T) {
	for file, want := range map[string]string{
		``:                              `c.yaml:1: the file must hold a list named "callers"`,
		`TOKEN`:                         `a list named "callers"`,
		`caller: []`:                    `c.yaml:1:1: unknown key, which is none of callers, issuers; did you mean "callers"?`,
		"callers: []\n---\ncallers: []": "c.yaml:3:1: the file must be one YAML document",
		`callers: [TOKEN]`:              "c.yaml:1:11: a caller must be a map",
		`callers: [{name: a, role: admin, TOKEN}]`:                                                   "unknown key",
		`callers: [{role: admin, token: TOKEN}]`:                                                     "has no name",
		`callers: [{name: a, role: TOKEN, token: TOKEN}]`:                                            "must be admin, writer, reader or agent",
		`callers: [{name: a, role: admin}]`:                                                          "needs a token",
		`callers: [{name: a, role: admin, token: ""}]`:                                               "token must be a string that is not empty",
		`callers: [{name: a, role: admin, token: SECRET}]`:                                           "16 or more",
		`callers: [{name: a, role: admin, token: "$TOKEN"}]`:                                         "16 or more",
		`callers: [{name: a, role: admin, tokenSha256: TOKEN}]`:                                      "64 hexadecimal digits",
		`callers: [{name: a, role: agent, cluster: b, token: TOKEN}]`:                                "PROVIDER/NAME",
		`callers: [{name: a, role: admin, cluster: b/c, token: TOKEN}]`:                              "only an agent",
		`callers: [{name: a, role: admin, token: TOKEN`:                                              "c.yaml:",
		`callers: [{name: a, role: admin, token: TOKEN}, {name: b, role: reader, token: TOKEN}]`:     `caller "a" already has this token`,
		`callers: [{name: a, role: admin, certificate: c}, {name: b, role: reader, certificate: c}]`: `caller "a" already has the certificate`,
		fmt.Sprintf(`callers: [{name: a, role: admin, tokenSha256: %x}]`, sha256.Sum256(nil)):        "an empty token",
	} {
		_, err := ParseCallers("c.yaml", []byte(strings.ReplaceAll(file, "TOKEN", secret)), true)
		if assert.ErrorContains(t, err, want, file) {
			assert.NotContains(t, err.Error(), "SECRET", file)
		}
	}
}

func TestAnExpiredCertificateHasNoNames(t *testing.T) {
	leaf := &x509.Certificate{DNSNames: []string{"a.test"}, NotAfter: time.Now().Add(time.Hour)}
	state := &tls.ConnectionState{PeerCertificates: []*x509.Certificate{leaf}}
	assert.Nil(t, Subjects(state), "not verified")
	state.VerifiedChains = [][]*x509.Certificate{{leaf}}
	assert.Contains(t, Subjects(state), "a.test", "valid")
	leaf.NotAfter = time.Now().Add(-time.Hour)
	assert.Nil(t, Subjects(state), "expired")
}

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/gofrs/flock"
	"golang.org/x/oauth2"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/berth-io/berth/client"
)

// refreshAhead keeps a token from expiring on its way, or by a clock that is a little ahead.
const refreshAhead = 30 * time.Second

// savedLogin is what berth login keeps for one server.
type savedLogin struct {
	Issuer       string    `json:"issuer"`
	TokenURL     string    `json:"tokenUrl"`
	ClientID     string    `json:"clientId"`
	ClientSecret string    `json:"clientSecret,omitempty"`
	IDToken      string    `json:"idToken"`
	Expires      time.Time `json:"expires"`
	RefreshToken string    `json:"refreshToken,omitempty"`
}

// take keeps the tokens of an issuer's answer. Checking the signature is left to the server.
func (s *savedLogin) take(ctx context.Context, token *oauth2.Token) error {
	raw, _ := token.Extra("id_token").(string)
	if raw == "" {
		return errors.New("the issuer gave no ID token")
	}
	unchecked := &oidc.Config{ClientID: s.ClientID, InsecureSkipSignatureCheck: true, SupportedSigningAlgs: []string{
		oidc.RS256, oidc.RS384, oidc.RS512, oidc.PS256, oidc.PS384, oidc.PS512, oidc.ES256, oidc.ES384, oidc.ES512, oidc.EdDSA,
	}}
	id, err := oidc.NewVerifier(s.Issuer, nil, unchecked).Verify(ctx, raw)
	if err == nil {
		s.IDToken, s.Expires, s.RefreshToken = raw, id.Expiry, token.RefreshToken
	}
	return err
}

func (s *savedLogin) refresh(ctx context.Context) error {
	if s.RefreshToken == "" {
		return errors.New("the issuer gave no refresh token")
	}
	config := &oauth2.Config{ClientID: s.ClientID, ClientSecret: s.ClientSecret, Endpoint: oauth2.Endpoint{TokenURL: s.TokenURL}}
	if s.ClientSecret == "" {
		config.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	token, err := config.TokenSource(withIssuerClient(ctx), &oauth2.Token{RefreshToken: s.RefreshToken}).Token()
	if err != nil {
		return err
	}
	return s.take(ctx, token)
}

// loginFile is the path of a savedLogin.
type loginFile string

// loginFile has the server's address in its name, so a token goes only where it was meant to.
func (c *cli) loginFile() (loginFile, error) {
	folder := c.getenv("XDG_CONFIG_HOME")
	if folder == "" {
		if c.getenv("HOME") == "" {
			return "", errors.New("there is no folder to keep a login in; set HOME or XDG_CONFIG_HOME")
		}
		folder = filepath.Join(c.getenv("HOME"), ".config")
	}
	return loginFile(filepath.Join(folder, "berth", "logins", url.QueryEscape(c.connection.address())+".json")), nil
}

// savedToken returns the source of the token that berth login saved, or nil if there is none.
func (c *cli) savedToken() client.TokenSource {
	file, err := c.loginFile()
	if err != nil {
		return nil
	}
	if _, err := os.Stat(string(file)); err != nil {
		return nil
	}
	return file.token
}

func (f loginFile) read() (saved savedLogin, err error) {
	data, err := os.ReadFile(string(f))
	if err == nil {
		err = json.Unmarshal(data, &saved)
	}
	if err != nil {
		return saved, fmt.Errorf("the login in %s cannot be read: %w", f, err)
	}
	return saved, nil
}

func (f loginFile) write(saved savedLogin) error {
	return replaceFile(string(f), func(w io.Writer) error { return json.NewEncoder(w).Encode(saved) })
}

// locked runs change while no other command does. A refresh token may be good for one use
// only, and an issuer that sees a second takes it for stolen and ends the session.
func (f loginFile) locked(ctx context.Context, change func() error) error {
	if err := os.MkdirAll(filepath.Dir(string(f)), 0o700); err != nil {
		return err
	}
	lock := flock.New(string(f) + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	return change()
}

// token returns the saved token, refreshed if it is about to expire.
func (f loginFile) token(ctx context.Context) (string, error) {
	saved, err := f.read()
	if err != nil || time.Until(saved.Expires) > refreshAhead {
		return saved.IDToken, err
	}
	err = f.locked(ctx, func() error {
		// Another command may have refreshed it meanwhile.
		if saved, err = f.read(); err != nil || time.Until(saved.Expires) > refreshAhead {
			return err
		}
		if err := saved.refresh(ctx); err != nil {
			return err
		}
		return f.write(saved)
	})
	switch {
	case err == nil || time.Now().Before(saved.Expires):
		return saved.IDToken, nil
	case isIssuerDown(err):
		return "", status.Errorf(codes.Unavailable, "%s: %v", issuerDownMessage, err)
	default:
		return "", fmt.Errorf("your login has expired, and cannot be refreshed: %w", err)
	}
}

const issuerDownMessage = "your login has expired, and its issuer does not answer"

func isIssuerDown(err error) bool {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return refusal.Response.StatusCode >= http.StatusInternalServerError
	}
	_, unreachable := errors.AsType[*url.Error](err)
	return unreachable
}

package auth

import (
	"crypto"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"google.golang.org/grpc/codes"

	"github.com/berth-io/berth/server/internal/api/rpcerror"
)

const (
	// refetchAfter bounds how long a key that the issuer has withdrawn is still trusted.
	refetchAfter = 5 * time.Minute
	retryAfter   = 10 * time.Second
	// fetchGap bounds how often anybody's tokens can make the server call an issuer.
	fetchGap = time.Second
	// maxMissed bounds the key IDs that are remembered, which strangers choose.
	maxMissed     = 256
	maxKeyIDBytes = 512
)

var (
	errKeysPending = rpcerror.New(codes.Unavailable, ReasonIssuerUnavailable,
		"the server is fetching the keys of the token's issuer; call again")
	errIssuerDown = rpcerror.New(codes.Unavailable, ReasonIssuerUnavailable,
		"the server cannot fetch the keys of the token's issuer; its log says why")
)

// keySet is the public keys of an issuer. Admission may not wait for the network, so it only
// reads them and asks for a fetch, which FollowIssuers makes. oidc.RemoteKeySet would fetch
// during the call, for every bad signature, and would never drop a withdrawn key unasked.
type keySet struct {
	source  keySource
	client  *http.Client // nil if the keys are in the callers file
	current atomic.Pointer[jose.JSONWebKeySet]
	wanted  atomic.Bool

	mu       sync.Mutex
	fetching bool
	began    time.Time            // of the latest fetch
	fresh    time.Time            // when the fetch of current began
	failure  error                // of the latest fetch that ended
	missed   map[string]time.Time // when each key that current lacks was first asked for
}

// keySource is where keys are fetched from, and the authorities that are trusted there.
type keySource struct {
	url, ca string
}

// find returns the keys that may have signed a token with this key ID, and the set they are of.
func (s *keySet) find(keyID string) (*jose.JSONWebKeySet, []crypto.PublicKey, error) {
	set := s.current.Load()
	var found []crypto.PublicKey
	if set != nil {
		for _, key := range set.Keys {
			if keyID == "" || key.KeyID == keyID {
				found = append(found, key.Key)
			}
		}
	}
	switch {
	case len(found) > 0:
		return set, found, nil
	case s.client == nil || len(keyID) > maxKeyIDBytes:
		return nil, nil, errOtherKey
	default:
		return nil, nil, s.miss(keyID, set)
	}
}

// miss asks for a fetch. A key that set lacks may be new, so it counts as none of the
// issuer's only once a fetch that began after it was first seen has not brought it.
func (s *keySet) miss(keyID string, set *jose.JSONWebKeySet) error {
	s.wanted.Store(true)
	s.mu.Lock()
	defer s.mu.Unlock()
	first, seen := s.missed[keyID]
	if !seen {
		if s.missed == nil || len(s.missed) >= maxMissed {
			s.missed = map[string]time.Time{}
		}
		s.missed[keyID] = time.Now()
	}
	switch {
	case seen && s.fresh.After(first) && set == s.current.Load():
		return errOtherKey
	case s.failure != nil:
		return errIssuerDown
	default:
		return errKeysPending
	}
}

// beginFetch reports whether a fetch is due, and if so expects endFetch.
func (s *keySet) beginFetch(now time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	wait := refetchAfter
	if s.wanted.Load() {
		wait = fetchGap
	} else if s.failure != nil {
		wait = retryAfter
	}
	if s.client == nil || s.fetching || now.Sub(s.began) < wait {
		return false
	}
	s.fetching, s.began = true, now
	s.wanted.Store(false)
	return true
}

// endFetch takes the keys, or after a failure keeps the ones it has. It reports whether
// the fetch before went the other way.
func (s *keySet) endFetch(set *jose.JSONWebKeySet, err error) (changed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	changed = (err == nil) != (s.failure == nil)
	s.fetching, s.failure = false, err
	if err == nil {
		s.fresh = s.began
		s.current.Store(set)
		for _, key := range set.Keys {
			delete(s.missed, key.KeyID)
		}
	}
	return changed
}

func (s *keySet) failing() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failure != nil
}

// parseKeySet reads the public signing keys of a JSON Web Key Set. It skips the others,
// since an issuer may publish kinds of key that it does not sign these tokens with.
func parseKeySet(data []byte) (*jose.JSONWebKeySet, error) {
	var listed struct{ Keys []json.RawMessage }
	if err := json.Unmarshal(data, &listed); err != nil {
		return nil, fmt.Errorf("it is not a JSON Web Key Set: %w", err)
	}
	set := &jose.JSONWebKeySet{}
	for _, raw := range listed.Keys {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(raw) == nil && key.IsPublic() && key.Use != "enc" {
			set.Keys = append(set.Keys, key)
		}
	}
	if len(set.Keys) == 0 {
		return nil, errors.New("it holds no public key for signatures")
	}
	return set, nil
}

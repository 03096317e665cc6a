package sandbox

import (
	"maps"
	"reflect"
	"slices"
	"text/template"
	"time"
)

// shortRandom has the functions that may well give the same result twice.
var shortRandom = []string{"randInt", "randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes", "shuffle"}

// randomFunctions depend on chance or the clock.
var randomFunctions = append([]string{
	"now", "ago", "uuidv4", "bcrypt", "htpasswd", "encryptAES", "genPrivateKey", "genCA", "genCAWithKey",
	"genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
}, shortRandom...)

// draw calls a random function, again if it gives what it gave at this point of the earlier run.
func (r *run) draw(name string, invoke func() []reflect.Value) []reflect.Value {
	r.Random = true
	results := invoke()
	if !slices.Contains(shortRandom, name) {
		return results
	}
	const mostTries = 32 // some ranges hold one value
	if n := len(r.draws); r.earlier != nil && n < len(r.earlier.draws) {
		for try := 0; try < mostTries && results[0].Equal(r.earlier.draws[n]); try++ {
			results = invoke()
		}
	}
	r.draws = append(r.draws, results[0])
	return results
}

// now differs between two runs in every field, so that even a year in the output shows.
func (r *run) now() time.Time {
	if r.earlier == nil {
		return time.Now().UTC()
	}
	return time.Now().UTC().AddDate(1, 1, 1).Add(time.Hour + time.Minute + time.Second)
}

// repeatable returns functions in the place of those of Sprig's that depend on the server's
// time zone or on the order of a Go map.
func repeatable(sprig template.FuncMap) template.FuncMap {
	dateInZone := sprig["dateInZone"].(func(string, any, string) string)
	return template.FuncMap{
		"date":       func(layout string, date any) string { return dateInZone(layout, date, "UTC") },
		"htmlDate":   func(date any) string { return dateInZone(time.DateOnly, date, "UTC") },
		"mustToDate": time.Parse,
		"toDate": func(layout, text string) time.Time {
			date, _ := time.Parse(layout, text)
			return date
		},
		"keys": func(dicts ...object) []string {
			keys := []string{}
			for _, dict := range dicts {
				keys = append(keys, slices.Sorted(maps.Keys(dict))...)
			}
			return keys
		},
		"values": func(dict object) []any {
			values := []any{}
			for _, key := range slices.Sorted(maps.Keys(dict)) {
				values = append(values, dict[key])
			}
			return values
		},
	}
}

package rollout

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/berth-io/berth/server/internal/placement"
)

// ReadDuration reads a field such as a soak. Nothing is zero.
func ReadDuration(field, text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	d, err := time.ParseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("%s must be a duration such as 90s, 10m or 1h30m, not %q", field, text)
	}
	if d < 0 {
		return 0, fmt.Errorf("%s must not be negative, but is %s", field, text)
	}
	return d, nil
}

// ReadTimeout is ReadDuration for a timeout, which no target could meet if it were zero.
func ReadTimeout(field, text string) (time.Duration, error) {
	d, err := ReadDuration(field, text)
	if err == nil && d == 0 && text != "" {
		err = fmt.Errorf("%s must be more than 0; leave it out for %s", field, WriteDuration(DefaultTimeout))
	}
	return d, err
}

// WriteDuration spells a duration as people do: 10m, not 10m0s.
func WriteDuration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

// ReadAmount reads a field such as maxFailures. Nothing is zero.
func ReadAmount(field, text string) (Amount, error) {
	amount, ok := ParseAmount(text)
	if !ok {
		return Amount{}, fmt.Errorf("%s must be a whole number such as 3, or a percentage up to 100%%, not %q", field, text)
	}
	return amount, nil
}

// ReadMaxParallel is ReadAmount for maxParallel, where a written zero would pass for "all at once".
func ReadMaxParallel(field, text string) (Amount, error) {
	amount, err := ReadAmount(field, text)
	if err == nil && amount.Number == 0 && text != "" {
		err = fmt.Errorf("%s must be more than 0; leave it out to change all of the stage's clusters at once", field)
	}
	return amount, err
}

// ReadSelector reads a stage's selector. Nothing matches every cluster.
func ReadSelector(field, text string) (placement.Selector, error) {
	selector, err := placement.ParseSelector(cmp.Or(text, "*"))
	if err != nil {
		err = fmt.Errorf("%s is not valid: %w", field, err)
	}
	return selector, err
}

package agent

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAReportIsCompleteOnlyOnceEveryTargetHasAStatus(t *testing.T) {
	web, api, healthy := Key{"shop", "web"}, Key{"shop", "api"}, Status{State: Healthy}
	r, targets := newReports(), []Key{web, api}
	send := func() batch {
		b := r.next(targets)
		r.heard(b)
		return b
	}
	assert.False(t, r.next(nil).complete, "nothing has been listed yet")

	r.sendAllAgain()
	r.put(web, healthy)
	assert.Equal(t, batch{statuses: map[Key]Status{web: healthy}, asked: 1}, send(), "api would pass for removed")
	r.put(api, healthy)
	assert.Equal(t, batch{statuses: map[Key]Status{web: healthy, api: healthy}, complete: true, asked: 1}, send())
	assert.Equal(t, batch{statuses: map[Key]Status{}, asked: 1}, send(), "a heartbeat")

	r.put(web, Status{State: Removed})
	underWay := r.next(targets)
	r.sendAllAgain()
	r.heard(underWay)
	assert.False(t, r.delivered(web), "the answer may be from the store before")
	assert.True(t, send().complete)
	assert.True(t, r.delivered(web))
}

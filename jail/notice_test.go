package jail

import (
	"slices"
	"strconv"
	"testing"
)

func TestManyNoticesDoNotCrowdOutTheIDOfAHeldChange(t *testing.T) {
	var q noticeQueue
	ids := []string{"first", "second", "third"}
	for _, id := range ids {
		for i := range 2 * maxNotices {
			q.add(Notice{Kind: MovedAside, Subject: strconv.Itoa(i)})
			q.add(Notice{Kind: Held, Subject: strconv.Itoa(i), Detail: id})
		}
	}
	taken := q.take()
	for _, id := range ids {
		if !slices.ContainsFunc(taken, func(n Notice) bool { return n.Detail == id }) {
			t.Errorf("no notice has the id %q", id)
		}
	}
	if len(taken) > 2*maxNotices {
		t.Errorf("%d notices were kept", len(taken))
	}
}

package kafka

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/georefresh/georefresh/internal/source"
	"github.com/georefresh/georefresh/internal/source/inbox"
)

// longPoll is how long a broker holds a request for a new message, and so how often an idle topic is looked at.
const longPoll = 5 * time.Second

// Await leaves a request with each leader, which answers as soon as it has a message.
func (o *Origin) Await(ctx context.Context, stored inbox.Position) error {
	for {
		t, at, err := o.resume(ctx, stored, false)
		if source.AsGap(err) != nil {
			return nil //nolint:nilerr // Deliver reports the gap, and the inbox notes it then
		} else if err != nil || moved(stored, at) {
			return err
		}
		began := time.Now()
		if news, err := t.poll(ctx, at); news || err != nil {
			return err
		}
		// A broker in trouble answers at once.
		if err := pause(ctx, 250*time.Millisecond-time.Since(began)); err != nil {
			return err
		}
	}
}

// moved reports whether a position differs from a stored one, however the database has spelt that.
func moved(stored inbox.Position, at *position) bool {
	var was position
	return json.Unmarshal(stored, &was) != nil || !bytes.Equal(was.encode(), at.encode())
}

// poll returns the first leader's answer: whether it has anything after the position.
func (t *topic) poll(ctx context.Context, at *position) (bool, error) {
	type answer struct {
		news bool
		err  error
	}
	leaders := t.byLeader()
	answers := make(chan answer, len(leaders))
	for leader, led := range leaders {
		var from []kmsg.FetchRequestTopicPartition
		for _, p := range led {
			from = append(from, p.from(at.Partitions[p.number].Next))
		}
		// To cancel a request would close its connection. So it runs its course, and the next wait joins it.
		shared := t.waits.DoChan(fmt.Sprint(leader, t.id, from), func() (any, error) {
			return t.pollLeader(context.WithoutCancel(ctx), leader, from)
		})
		go func() {
			result := <-shared
			answers <- answer{result.Val.(bool), result.Err}
		}()
	}
	select {
	case <-ctx.Done():
		return false, ctx.Err()
	case first := <-answers:
		return first.news, t.explain(ctx, first.err)
	}
}

func (t *topic) pollLeader(ctx context.Context, leader int32, from []kmsg.FetchRequestTopicPartition) (bool, error) {
	answer, err := request[*kmsg.FetchResponse](ctx, t.waiter.Broker(int(leader)).RetriableRequest, t.fetchRequest(longPoll, 1, from...))
	if err != nil {
		return false, err
	}
	for _, topic := range answer.Topics {
		for _, p := range topic.Partitions {
			if p.ErrorCode == kerr.TopicAuthorizationFailed.Code { // the one error that looking again would not show
				return false, kerr.TopicAuthorizationFailed
			} else if len(p.RecordBatches) > 0 {
				return true, nil
			}
		}
	}
	return false, nil
}

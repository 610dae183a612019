package monitoring

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

const ruleTests = "testdata/alerts_test.yml"

type rule struct {
	Alert, Expr string
	Annotations map[string]string
}

func rules(t testing.TB) (all []rule) {
	var file struct{ Groups []struct{ Rules []rule } }
	require.NoError(t, yaml.Unmarshal([]byte(read(t, shipped(t, "deploy/alerts.yml"))), &file))
	for _, group := range file.Groups {
		all = append(all, group.Rules...)
	}
	require.NotEmpty(t, all)
	return all
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	t.Parallel()
	out, err := exec.CommandContext(t.Context(), program(t, "promtool"), "test", "rules", ruleTests).CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func TestEachAlertIsTestedBothWays(t *testing.T) {
	var file struct {
		Tests []struct {
			Checks []struct {
				Alert  string `yaml:"alertname"`
				Firing []any  `yaml:"exp_alerts"`
			} `yaml:"alert_rule_test"`
		}
	}
	require.NoError(t, yaml.Unmarshal([]byte(read(t, ruleTests)), &file))
	fires, rests := map[string]bool{}, map[string]bool{}
	for _, test := range file.Tests {
		for _, check := range test.Checks {
			if len(check.Firing) > 0 {
				fires[check.Alert] = true
			} else {
				rests[check.Alert] = true
			}
		}
	}
	for _, r := range rules(t) {
		assert.True(t, fires[r.Alert], "no test makes %s fire", r.Alert)
		assert.True(t, rests[r.Alert], "no test has %s at rest", r.Alert)
	}
}

func TestTheRunbookHasJustTheAlerts(t *testing.T) {
	var alerts, entries []string
	for _, r := range rules(t) {
		alerts = append(alerts, r.Alert)
		assert.Equal(t, "docs/runbook.md#"+strings.ToLower(r.Alert), r.Annotations["runbook"])
	}
	for _, heading := range regexp.MustCompile(`(?m)^## (.+)$`).FindAllStringSubmatch(read(t, shipped(t, "docs/runbook.md")), -1) {
		entries = append(entries, heading[1])
	}
	assert.Equal(t, alerts, entries)
}

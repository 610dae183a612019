package monitoring

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// prometheus is a real one, with the shipped rules.
type prometheus struct {
	fixture
	process
}

func (f fixture) startPrometheus(worker, server, token string) prometheus {
	settings := filepath.Join(f.Dir, "prometheus.yml")
	require.NoError(f.T, os.WriteFile(settings, fmt.Appendf(nil, `
global: {scrape_interval: 3s, evaluation_interval: 3s}
rule_files: [%q]
scrape_configs:
  - {job_name: worker, static_configs: [{targets: [%q]}]}
  - {job_name: server, static_configs: [{targets: [%q]}], authorization: {credentials: %q}}
`, shipped(f.T, "deploy/alerts.yml"), strings.TrimPrefix(worker, "http://"), strings.TrimPrefix(server, "http://"), token), 0o600))
	cmd := exec.Command(program(f.T, "prometheus"), "--config.file", settings, "--storage.tsdb.path", f.T.TempDir(), "--web.listen-address", "127.0.0.1:0")
	p := prometheus{f, f.spawn(cmd, `msg="Listening on".* address=(\S+)\s`)}
	f.Eventually("Prometheus is ready", func() bool { return strings.Contains(read(f.T, p.logFile), "Server is ready") })
	return p
}

type result struct {
	Metric map[string]string
	Value  [2]any
}

// query returns the results that are numbers.
func (p prometheus) query(expr string) []result {
	p.T.Helper()
	var answer struct{ Data struct{ Result []result } }
	require.NoError(p.T, json.Unmarshal([]byte(p.get(p.url+"/api/v1/query?query="+url.QueryEscape(expr))), &answer))
	return slices.DeleteFunc(answer.Data.Result, func(r result) bool { return r.Value[1] == "NaN" })
}

// awaitScrapes waits until both targets have been scraped once more, from start to end.
func (p prometheus) awaitScrapes() {
	var now struct{ Data struct{ Result [2]any } }
	require.NoError(p.T, json.Unmarshal([]byte(p.get(p.url+"/api/v1/query?query=time()")), &now))
	p.Eventually("Prometheus has scraped", func() bool {
		time.Sleep(pollEvery)
		return len(p.query(fmt.Sprintf("timestamp(up) > %s and up == 1", now.Data.Result[1]))) == 2
	})
}

// alerts returns those that are pending or firing, each with its pipeline.
func (p prometheus) alerts() (names []string) {
	for _, r := range p.query("ALERTS") {
		names = append(names, r.Metric["alertname"]+" "+r.Metric["pipeline"])
	}
	slices.Sort(names)
	return names
}

func (p prometheus) checkDashboard() {
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct {
			Type, Title string
			Targets     []struct{ Expr string }
		}
	}
	require.NoError(p.T, json.Unmarshal([]byte(read(p.T, shipped(p.T, "deploy/grafana.json"))), &dashboard))
	require.NotEmpty(p.T, dashboard.Panels)
	variables := strings.NewReplacer("$pipeline", ".*", "$__rate_interval", "10m")
	for _, panel := range dashboard.Panels {
		assert.Equal(p.T, panel.Type == "row", len(panel.Targets) == 0, panel.Title)
		for _, target := range panel.Targets {
			assert.NotEmpty(p.T, p.query(variables.Replace(target.Expr)), "%s: %s", panel.Title, target.Expr)
		}
	}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			values := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`).ReplaceAllString(variable.Query, `$1{$2!=""}`)
			assert.NotEmpty(p.T, p.query(values), variable.Query)
		}
	}
}

var metricName = regexp.MustCompile(`\bgeorefresh_[a-z_]+`)

// checkRules sees that each series which a rule names is there.
func (p prometheus) checkRules() {
	selector := regexp.MustCompile(metricName.String() + `(\{.*?\})?`)
	for _, r := range rules(p.T) {
		for _, series := range selector.FindAllString(r.Expr, -1) {
			assert.NotEmpty(p.T, p.query(series), "%s names %s", r.Alert, series)
		}
	}
}

// checkManual sees that the manual has the metrics that there are, and no others.
func (p prometheus) checkManual() {
	documented, scraped := map[string]bool{}, map[string]bool{}
	for _, page := range []string{"docs/monitoring.md", "docs/serve.md", "docs/runbook.md"} {
		for _, quoted := range regexp.MustCompile("`"+metricName.String()+"`").FindAllString(read(p.T, shipped(p.T, page)), -1) {
			documented[strings.Trim(quoted, "`")] = true
		}
	}
	for _, r := range p.query(`count by (__name__) ({__name__=~"georefresh_.+", __name__!~".+_(sum|count)"})`) {
		scraped[strings.TrimSuffix(r.Metric["__name__"], "_bucket")] = true
	}
	assert.Equal(p.T, slices.Sorted(maps.Keys(scraped)), slices.Sorted(maps.Keys(documented)))
}

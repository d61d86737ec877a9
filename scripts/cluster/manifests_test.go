//go:build cluster

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/sluice-workflows/sluice/libs/platform/events"
)

func tool(name string, args ...string) (string, error) {
	command := exec.Command(filepath.Join(".cache/cluster/bin", name), args...)
	command.Dir = root
	return output(command)
}

func TestCompose(t *testing.T) {
	secrets := filepath.Join(t.TempDir(), ".env")
	check(os.WriteFile(secrets, nil, 0o600))
	config := []string{"--env-file", secrets, "--profile", "simulators", "config", "--format", "json"}
	if _, err := tool("docker-compose", config...); !strings.Contains(fmt.Sprint(err), "run deploy/compose/secrets") {
		t.Errorf("without secrets: %v", err)
	}
	must(output(exec.Command(root+"/deploy/compose/secrets", secrets)))
	before := string(must(os.ReadFile(secrets)))
	must(output(exec.Command(root+"/deploy/compose/secrets", secrets)))
	if string(must(os.ReadFile(secrets))) != before {
		t.Error("secrets were made again")
	}
	var compose struct {
		Services map[string]struct {
			Environment map[string]string
			Ports       []any
		}
	}
	check(json.Unmarshal([]byte(must(tool("docker-compose", config...))), &compose))
	for _, user := range must(events.Users()) {
		password := compose.Services["nats"].Environment[user.PasswordVariable()]
		service, runs := compose.Services[user.Name]
		if password == "" || runs != user.Answers || runs && service.Environment["SLUICE_NATS_PASSWORD"] != password {
			t.Errorf("%s is missing, or has no password of its own", user.Name)
		}
		if executor := user.Name != "gateway" && user.Name != "scheduler"; executor && (len(service.Ports) > 0 || service.Environment["SLUICE_SECRET_KEY"] != "") {
			t.Errorf("%s has a port, so it cannot be scaled, or it has the key", user.Name)
		}
	}
}

func TestChart(t *testing.T) {
	values := []string{"deploy/chart", "--set", "secret=own,artifacts.url=s3://bucket,keda.enabled=true,monitoring.enabled=true,tracing.endpoint=http://traces:4318",
		"--set", "services.gpu.program=script-runner,services.gpu.queue=gpu"}
	if _, err := tool("helm", append([]string{"template"}, values...)...); !strings.Contains(fmt.Sprint(err), "sluice nats-users script-runner.gpu") {
		t.Errorf("a queue without a user: %v", err)
	}
	users := filepath.Join(t.TempDir(), "users.conf")
	check(os.WriteFile(users, []byte(events.Authorization(must(events.Users("script-runner.gpu")))), 0o600))
	values = append(values, "--set-file", "nats.users="+users)
	must(tool("helm", append([]string{"lint", "--strict"}, values...)...))
	kinds, decoder := map[string]int{}, yaml.NewDecoder(strings.NewReader(must(tool("helm", append([]string{"template"}, values...)...))))
	files := map[string]string{}
	for {
		var object struct {
			Kind string
			Data map[string]string
		}
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		kinds[object.Kind]++
		maps.Copy(files, object.Data)
	}
	if got := fmt.Sprint(kinds); got != "map[ConfigMap:3 Deployment:11 PodDisruptionBudget:11 PodMonitor:1 PrometheusRule:1 ScaledObject:8 Secret:1 Service:3 StatefulSet:1]" {
		t.Errorf("the chart has %s", got)
	}
	for name, source := range map[string]string{
		"nats.conf": "nats.conf", "nats-cluster.conf": "nats-cluster.conf", "collector.yaml": "collector.yaml", "sluice.json": "dashboard.json",
	} {
		if strings.TrimSpace(files[name]) != strings.TrimSpace(string(must(os.ReadFile(root+"/deploy/chart/files/"+source)))) {
			t.Errorf("%s is not in the chart as it is written", name)
		}
	}
	if !strings.Contains(files["nats-users.conf"], "script-runner_gpu") || files["NATS_PASSWORD_TM1_SLICER"] == "" {
		t.Error("the chart lacks the queue's permissions, or a password")
	}
}

func TestAlertsAndDashboard(t *testing.T) {
	if _, err := tool("promtool", "test", "rules", "scripts/cluster/testdata/alerts.yaml"); err != nil {
		t.Error(err)
	}
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	check(json.Unmarshal(must(os.ReadFile(root+"/deploy/chart/files/dashboard.json")), &dashboard))
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for i, panel := range dashboard.Panels {
		rules += fmt.Sprintf("  - {record: panel_%d, expr: %q}\n", i, regexp.MustCompile(`\$__\w+`).ReplaceAllString(panel.Targets[0].Expr, "5m"))
	}
	file := filepath.Join(t.TempDir(), "rules.yaml")
	check(os.WriteFile(file, []byte(rules), 0o600))
	if _, err := tool("promtool", "check", "rules", file); err != nil {
		t.Error(err)
	}
}

func testMetrics(t trial) {
	for _, file := range []string{"alerts.yaml", "dashboard.json"} {
		for _, metric := range regexp.MustCompile(`sluice_\w+`).FindAllString(string(must(os.ReadFile(t.chartFile(file)))), -1) {
			t.eventually("a service has "+metric, func() bool {
				return slices.ContainsFunc(instances(), func(name string) bool { return strings.Contains(string(page(t.url(name)+"/metrics")), "\n"+metric) })
			})
		}
	}
}

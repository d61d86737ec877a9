package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

const replicas = 2

// instances names the services' processes, as in gateway-0.
func instances() (names []string) {
	for _, service := range append([]string{"gateway", "scheduler"}, tasks.Queues()...) {
		for i := range replicas {
			names = append(names, fmt.Sprint(service, "-", i))
		}
	}
	return names
}

// startServices gives each the settings that docker-compose.yml does, with this cluster's servers in place of that file's.
func (c *cluster) startServices(ctx context.Context) error {
	var compose struct {
		Services map[string]struct{ Environment map[string]string }
	}
	text, err := os.ReadFile(filepath.Join(c.root, "docker-compose.yml"))
	if err == nil {
		err = yaml.Unmarshal(text, &compose)
	}
	if err != nil {
		return err
	}
	hosts := strings.NewReplacer("nats://nats:4222", c.natsURLs("", "%s"), "jaeger:4318", c.address("collector"), "localhost:16686", c.address("jaeger"),
		"localhost:8420", c.address("gateway-0"), "mailpit:1025", c.address("smtp"), "iris:1972", c.address("iris"), "tm1:8010", c.address("tm1"))
	own := map[string]string{
		"SLUICE_ARTIFACTS_URL": c.s3URL(""), "SLUICE_DATABASE_URL": c.stateURL("sluice"), "SLUICE_CONN_LOCAL": c.databaseURL("postgres", "etl", "data"),
	}
	for _, name := range instances() {
		service := name[:strings.LastIndex(name, "-")]
		env := append(c.s3Login(), "SLUICE_HTTP_ADDR="+c.address(name), "SLUICE_NATS_CA_FILE="+c.path("tls/ca.crt"), "SLUICE_PYTHON="+filepath.Join(c.root, ".cache/python/bin/python"))
		for variable, value := range compose.Services[service].Environment {
			value = hosts.Replace(os.Expand(value, c.secret))
			if own[variable] != "" {
				value = own[variable]
			}
			env = append(env, variable+"="+value)
		}
		if err := c.launch(&process{name: name, env: env, args: []string{c.program(service)}}); err != nil {
			return err
		}
	}
	for i := range natsServers {
		if err := c.awaitPage(ctx, fmt.Sprint("nats-", i), c.url(fmt.Sprint("nats-", i, "-monitor"))+"/healthz"); err != nil {
			return err
		}
	}
	for _, name := range instances() {
		if err := c.awaitPage(ctx, name, c.url(name)+"/readyz"); err != nil {
			return err
		}
	}
	return c.awaitPage(ctx, "jaeger", c.url("jaeger")+"/api/services")
}

// secret takes NAME or NAME:?message.
func (c *cluster) secret(reference string) string {
	name, _, _ := strings.Cut(reference, ":")
	return c.secrets[name]
}

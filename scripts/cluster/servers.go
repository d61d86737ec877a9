package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

const natsServers = 3

// natsURLs lists the servers, between commas, by their ports for clients or for routes.
func (c *cluster) natsURLs(kind, format string) string {
	urls := make([]string, natsServers)
	for i := range urls {
		urls[i] = fmt.Sprintf(format, "tls://"+c.address(fmt.Sprint("nats-", i, kind)))
	}
	return strings.Join(urls, ",")
}

// startNATS uses the chart's own files.
func (c *cluster) startNATS(context.Context) (err error) {
	for i := range natsServers {
		name := fmt.Sprint("nats-", i)
		env := []string{"NATS_ROUTES=[" + c.natsURLs("-routes", "%q") + "]"}
		for variable, value := range map[string]string{
			"NAME": name, "LISTEN": c.address(name), "CLUSTER_LISTEN": c.address(name + "-routes"), "MONITOR": c.address(name + "-monitor"),
			"DATA": c.path(name), "CA": c.path("tls/ca.crt"), "CERT": c.path("tls/tls.crt"), "KEY": c.path("tls/tls.key"),
		} {
			env = append(env, fmt.Sprintf("NATS_%s=%q", variable, value))
		}
		for variable, value := range c.secrets {
			if strings.HasPrefix(variable, "NATS_") {
				env = append(env, variable+"="+value)
			}
		}
		err = errors.Join(err, c.launch(&process{name: name, env: env, args: []string{c.tool("nats-server"), "--config", c.chartFile("nats-cluster.conf")}}))
	}
	return err
}

func (c *cluster) chartFile(name string) string {
	return filepath.Join(c.root, "deploy/chart/files", name)
}

// s3Login is static, so that the client looks for no other.
func (c *cluster) s3Login() []string {
	return []string{"AWS_ACCESS_KEY_ID=sluice", "AWS_SECRET_ACCESS_KEY=" + c.secrets["DATA_PASSWORD"], "AWS_EC2_METADATA_DISABLED=true"}
}

func (c *cluster) s3URL(prefix string) string {
	return "s3://artifacts" + prefix + "?region=us-east-1&use_path_style=true&endpoint=" + c.url("s3")
}

func (c *cluster) startS3(context.Context) error {
	err := c.write("s3/users.json", `{"identities": [{"name": "sluice", "actions": ["Read", "Write", "List"], "credentials": [{"accessKey": "sluice", "secretKey": %q}]}]}`,
		c.secrets["DATA_PASSWORD"])
	args := []string{
		c.tool("weed"), "-logtostderr", "server", "-dir=" + c.path("s3"), "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.volumeSizeLimitMB=256", "-volume.max=100", "-volume.minFreeSpace=100MiB", "-volume.preStopSeconds=0",
		"-s3", "-s3.config=" + c.path("s3/users.json"), "-s3.port.iceberg=0", "-s3.localSocket=" + c.path("s3/s3.sock"), "-filer.localSocket=" + c.path("s3/filer.sock"),
	}
	for _, part := range []string{"master", "volume", "filer", "s3"} {
		args = append(args, "-"+part+".port="+c.port(part), "-"+part+".port.grpc="+c.port(part+"-grpc"))
	}
	return errors.Join(err, c.launch(&process{name: "s3", args: args}))
}

func (c *cluster) makeBucket(ctx context.Context) error {
	if err := c.awaitPage(ctx, "s3", c.url("s3")+"/status"); err != nil {
		return err
	}
	shell := exec.CommandContext(ctx, c.tool("weed"), "shell",
		"-master="+c.address("master")+"."+c.port("master-grpc"), "-filer="+c.address("filer")+"."+c.port("filer-grpc"))
	shell.Env = []string{"HOME=" + c.path("tmp/s3"), "TMPDIR=" + c.path("tmp/s3")}
	shell.Stdin = strings.NewReader("s3.bucket.create -name artifacts\n")
	_, err := output(shell)
	return err
}

const jaegerSettings = `
extensions:
  jaeger_storage: {backends: {traces: {memory: {max_traces: 10000}}}}
  jaeger_query: {storage: {traces: traces}, http: {endpoint: %q}, grpc: {endpoint: %q}}
receivers: {otlp: {protocols: {http: {endpoint: %q}}}}
exporters: {jaeger_storage_exporter: {trace_storage: traces}}
service:
  extensions: [jaeger_storage, jaeger_query]
  telemetry: {metrics: {level: none}}
  pipelines: {traces: {receivers: [otlp], exporters: [jaeger_storage_exporter]}}
`

// startTracing also runs the chart's collector, since Jaeger's program is a build of that.
func (c *cluster) startTracing(context.Context) error {
	return errors.Join(
		c.write("jaeger.yaml", jaegerSettings, c.address("jaeger"), c.address("jaeger-grpc"), c.address("jaeger-otlp")),
		c.launch(&process{name: "jaeger", args: []string{c.tool("jaeger"), "--config", c.path("jaeger.yaml")}}),
		c.launch(&process{
			name: "collector", args: []string{c.tool("jaeger"), "--config", c.chartFile("collector.yaml")},
			env: []string{"COLLECTOR_LISTEN=" + c.address("collector"), "TRACES_ENDPOINT=" + c.url("jaeger-otlp")},
		}))
}

func (c *cluster) startStandIns(context.Context) error {
	return errors.Join(
		c.launch(&process{name: "mailpit", args: []string{
			filepath.Join(c.root, ".cache/mailpit/bin/mailpit"), "--listen", c.address("mailpit"), "--smtp", c.address("smtp"), "--disable-version-check", "--smtp-disable-rdns",
		}}),
		c.launch(&process{name: "iris", args: []string{c.program("sluice-sim"), "iris", "--addr", c.address("iris"), "--max-connections", "0"}}),
		c.launch(&process{name: "tm1", args: []string{c.program("sluice-sim"), "tm1", "--addr", c.address("tm1"), "--model", filepath.Join(c.root, "examples/tm1/model.yml")}}))
}

// Package integrations runs dave_sdk against real MongoDB, MLflow and PySpark. They take minutes
// and gigabytes, so its tests have a build tag, and `make test-integrations` runs them.
package integrations

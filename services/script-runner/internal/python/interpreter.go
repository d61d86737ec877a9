package python

import (
	"regexp"
	"slices"
	"strings"
)

// inherited lists the further variables that Python tasks inherit from the executor: the locations of Python,
// Java, Spark and MLflow.
var inherited = []string{
	"PYTHONPATH", "PYTHONHOME", "PYENV_*", "VIRTUAL_ENV", "CONDA_PREFIX", "LD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE",
	"JAVA_HOME", "SPARK_HOME", "SPARK_CONF_DIR", "SPARK_LOCAL_IP", "SPARK_REMOTE", "MASTER", "PYSPARK_*", "HADOOP_CONF_DIR", "MLFLOW_*",
}

// startup lists the variables that are read when Python, or a package that is kept warm, is loaded.
var startup = []string{"PYTHON*", "PYENV_*", "LD_*", "DYLD_*", "OMP_*", "OPENBLAS_*", "MKL_*", "NUMEXPR_*", "NPY_*", "ARROW_*", "PANDAS_*"}

// warmable lists the packages that are slow to import, and safe to import before a fork.
var warmable = []string{"airflow", "numpy", "pandas", "pyarrow", "pymongo", "requests", "scipy", "sklearn", "sqlalchemy"}

var (
	importLine = regexp.MustCompile(`(?m)^[ \t]*(?:import[ \t]+([\w., \t]+)|from[ \t]+(\w+))`)
	// tunesImports matches a file that sets what a package reads as it is imported.
	tunesImports = regexp.MustCompile(`_NUM_THREADS|\bsys\.path\.insert\(.*site-packages`)
)

// importsOf lists the warmable packages that a file names in its imports.
func importsOf(source []byte) (packages []string) {
	for _, match := range importLine.FindAllSubmatch(source, -1) {
		for name := range strings.SplitSeq(string(match[1])+string(match[2]), ",") {
			name, _, _ = strings.Cut(strings.TrimSpace(name), " ")
			name, _, _ = strings.Cut(name, ".")
			packages = append(packages, name)
		}
	}
	return toWarm(packages)
}

// toWarm filters packages to the warmable ones, in a canonical list, so that equivalent sets share a warm
// interpreter.
func toWarm(packages []string) []string {
	if slices.Contains(packages, "pandas") {
		packages = append(slices.Clip(packages), "numpy", "pyarrow")
	}
	return slices.DeleteFunc(slices.Clone(warmable), func(name string) bool { return !slices.Contains(packages, name) })
}

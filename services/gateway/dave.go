package gateway

import _ "github.com/sluice-workflows/sluice/libs/compat/dave" // a deployed folder may have DAVE's operators

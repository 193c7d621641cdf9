schema_version: prc.assertions/v0.1
catalog_version: "1.0"
assertions:
  - id: PRC-A-CORE-001
    control_ids: [USEQ-FDCA6C71]
    title: README
    statement: The project has a README with content.
    implementation_id: prc.native.readme@0.1
    severity: medium
    gate: required
    remediation_class: R2
  - id: PRC-A-CORE-002
    control_ids: [USEQ-6497B434]
    title: Licence
    statement: The project states its licence in a file.
    implementation_id: prc.native.license@0.1
    severity: medium
    gate: required
    remediation_class: R0
  - id: PRC-A-CORE-003
    control_ids: [USEQ-89F5E97A]
    title: Guide for contributors
    statement: The project says how to propose a change.
    implementation_id: prc.native.contributing@0.1
    severity: low
    gate: advisory
    remediation_class: R0
  - id: PRC-A-CORE-004
    control_ids: [USEQ-AC6AC548]
    title: Security policy
    statement: The project says how to report a vulnerability.
    implementation_id: prc.native.security-policy@0.1
    severity: medium
    gate: required
    remediation_class: R0
  - id: PRC-A-CORE-005
    control_ids: [USEQ-D73106BF]
    title: Code of conduct
    statement: The project has a code of conduct.
    implementation_id: prc.native.code-of-conduct@0.1
    severity: low
    gate: advisory
    remediation_class: R0
  - id: PRC-A-CORE-006
    control_ids: [USEQ-CA602113]
    title: Code owners
    statement: A file says who owns the code.
    implementation_id: prc.native.code-owners@0.1
    severity: medium
    gate: required
    remediation_class: R0
  - id: PRC-A-CORE-007
    control_ids: [USEQ-D1076D92]
    title: Locked dependencies
    statement: Each manifest that leaves a version open has a lock file.
    implementation_id: prc.native.dependency-lock@0.1
    severity: high
    gate: required
    remediation_class: R2
  - id: PRC-A-CORE-008
    control_ids: [USEQ-F4D6E3B3]
    title: Pinned actions
    statement: Each outside action is pinned to a commit.
    implementation_id: prc.native.pinned-actions@0.1
    severity: high
    gate: required
    remediation_class: R2
  - id: PRC-A-CORE-009
    control_ids: [USEQ-12655775]
    title: Continuous integration
    statement: A CI service is set up.
    implementation_id: prc.native.ci-present@0.1
    severity: medium
    gate: required
    remediation_class: R2
  - id: PRC-A-CORE-010
    control_ids: [USEQ-12655775]
    title: Tests
    statement: The project has a test that a runner would find.
    implementation_id: prc.native.test-suite@0.2
    severity: high
    gate: required
    remediation_class: R2
  - id: PRC-A-CORE-011
    control_ids: [USEQ-73488048]
    title: Workflow permissions
    statement: Each job has explicit token permissions short of write-all.
    implementation_id: prc.native.workflow-permissions@0.1
    severity: high
    gate: required
    remediation_class: R2
  - id: PRC-A-CORE-014
    control_ids: [USEQ-DAF77C8F]
    title: Final newline
    statement: Each source file of the project's own ends in a newline.
    implementation_id: prc.native.final-newline@0.1
    severity: low
    gate: advisory
    remediation_class: R1
  - id: PRC-A-CORE-015
    control_ids: [USEQ-72088469]
    title: Git commit
    statement: HEAD names a commit.
    implementation_id: prc.native.git-commit@0.1
    severity: medium
    gate: required
    remediation_class: R0
  - id: PRC-A-CORE-016
    control_ids: [PRC-36-011]
    title: Dependency updates
    statement: A service proposes dependency updates.
    implementation_id: prc.native.dependency-updates@0.1
    severity: medium
    gate: advisory
    remediation_class: R2
  - id: PRC-A-CORE-017
    control_ids: [USEQ-F4D6E3B3]
    title: Valid workflows
    statement: Each workflow is one YAML mapping.
    implementation_id: prc.native.workflow-syntax@0.1
    severity: high
    gate: required
    remediation_class: R2
  - id: PRC-A-CORE-018
    control_ids: [USEQ-12655775]
    title: Workflow jobs
    statement: Each workflow has a job.
    implementation_id: prc.native.workflow-jobs@0.1
    severity: high
    gate: required
    remediation_class: R2
  - id: PRC-A-CORE-019
    control_ids: [USEQ-B66A3064]
    title: Job time limits
    statement: Each job that has a runner has a time limit.
    implementation_id: prc.native.workflow-timeouts@0.1
    severity: medium
    gate: required
    remediation_class: R2
  - id: PRC-A-CORE-020
    control_ids: [USEQ-73488048]
    title: Privileged triggers
    statement: No workflow runs on pull_request_target without review.
    implementation_id: prc.native.pull-request-target@0.1
    severity: critical
    gate: required
    remediation_class: R0
  - id: PRC-A-CORE-021
    control_ids: [USEQ-12655775]
    title: No merge conflicts
    statement: No file holds an unresolved merge conflict.
    implementation_id: prc.native.merge-conflicts@0.1
    severity: high
    gate: no-go
    remediation_class: R2
  - id: PRC-A-CORE-022
    control_ids: [USEQ-D60E6950]
    title: File modes
    statement: No file is writable by its group or by others.
    implementation_id: prc.native.restrictive-file-modes@0.1
    severity: medium
    gate: advisory
    remediation_class: R1
  - id: PRC-A-CORE-023
    control_ids: [USEQ-D1076D92]
    title: Manifests with content
    statement: No package manifest is empty.
    implementation_id: prc.native.manifest-content@0.1
    severity: high
    gate: required
    remediation_class: R2
  - id: PRC-A-CORE-024
    control_ids: [USEQ-D1076D92]
    title: Lock files with content
    statement: No lock file is empty.
    implementation_id: prc.native.lock-content@0.1
    severity: high
    gate: required
    remediation_class: R2
  - id: PRC-A-CORE-025
    control_ids: [USEQ-0B7FDB5F]
    title: Runtime versions
    statement: Each ecosystem declares the version of its runtime.
    implementation_id: prc.native.runtime-version@0.1
    severity: medium
    gate: required
    remediation_class: R2
  - id: PRC-A-CORE-026
    control_ids: [USEQ-7D4DA192]
    title: Pinned base images
    statement: Each base image is pinned to a digest.
    implementation_id: prc.native.pinned-images@0.1
    severity: high
    gate: required
    remediation_class: R2
  - id: PRC-A-CORE-027
    control_ids: [USEQ-A3559C64]
    title: Images without root
    statement: Each image ends with a user that is not root.
    implementation_id: prc.native.container-user@0.1
    severity: high
    gate: required
    remediation_class: R2
  - id: PRC-A-CORE-028
    control_ids: [USEQ-D1076D92]
    title: Locked Terraform providers
    statement: Each Terraform root module has a lock file.
    implementation_id: prc.native.terraform-lock@0.1
    severity: medium
    gate: advisory
    remediation_class: R2
  - id: PRC-A-CORE-029
    control_ids: [USEQ-A3559C64]
    title: Workloads without root
    statement: Each Kubernetes container runs as a user that is not root.
    implementation_id: prc.native.kubernetes-non-root@0.1
    severity: high
    gate: required
    remediation_class: R2
  - id: PRC-A-CORE-030
    control_ids: [USEQ-13CBD6C6]
    title: Workload resources
    statement: Each Kubernetes container has resource requests and limits.
    implementation_id: prc.native.kubernetes-resources@0.1
    severity: high
    gate: required
    remediation_class: R2
  - id: PRC-A-CORE-031
    control_ids: [USEQ-E85957E3]
    title: No private keys
    statement: No file holds a private key.
    implementation_id: prc.native.private-keys@0.1
    severity: critical
    gate: no-go
    remediation_class: R2

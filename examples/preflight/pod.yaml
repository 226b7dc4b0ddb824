# The init container has the job's image, variables, devices and capabilities, so it sees what the job will.
# Copy the rocectl binary into the image, and use your own device plugin's resource name.
apiVersion: v1
kind: Pod
metadata:
  name: train
spec:
  restartPolicy: Never
  initContainers:
    - name: preflight
      image: registry.example.com/train:1
      command: ["rocectl", "check"]
      env: &env
        - name: NCCL_NET
          value: "IB"
        - name: NCCL_IB_TC
          value: "106"
      securityContext: &security
        capabilities:
          add: ["IPC_LOCK"]
      resources: &resources
        limits:
          rdma/roce: 1
  containers:
    - name: train
      image: registry.example.com/train:1
      command: ["python", "train.py"]
      env: *env
      securityContext: *security
      resources: *resources

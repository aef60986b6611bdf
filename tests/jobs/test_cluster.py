import socket
import ssl

import psutil
import psycopg
import pytest

from tests.calls import CONSENSUS, ended, leftovers, noisy, npy, post, result, submit
from tests.clusters import blobs_in
from tests.faults import SPIN
from tests.servers import PATIENCE, eventually, has_ended


def blobs_of(cluster, job):
    return blobs_in(cluster.settings, job.rpartition("/")[2])


def machine_of(cluster, worker):
    (machine,) = [machine for machine in cluster.workers if machine.process.pid == worker.ppid()]
    return machine


def assert_ends_once(cluster, job, http):
    assert result(http, job)["labels"] == CONSENSUS
    state = ended(http, job)
    kept = f"{state['id']}/{state['attempts']}/"
    eventually(lambda: all(blob.startswith(kept) for blob in blobs_of(cluster, job)))

    def successes():
        lines = "".join(worker.log.read_text() for worker in cluster.workers).splitlines()
        return [line for line in lines if "Job succeeded" in line and state["id"] in line]

    assert len(eventually(successes)) == 1


def test_the_answer_is_the_same_directly_as_a_local_job_and_on_the_cluster(service, cluster):
    content = npy(noisy(30_000))
    direct = post(service.http, "/v1/consensus", content, seed=3).json()
    local = post(service.http, "/v1/jobs", content, seed=3).headers["Location"]
    one, another = cluster.replicas
    remote = post(one.http, "/v1/jobs", content, seed=3).headers["Location"]
    assert result(another.http, remote) == result(service.http, local) == direct
    placed = post(another.http, f"{remote}/assign", content).json()
    assert placed["labels"] == direct["labels"]
    assert another.http.get(f"{remote}/report").is_success


def test_two_jobs_run_on_two_machines(cluster, faults):
    gate = faults.gate()
    jobs = [submit(cluster.service.http, seed=gate) for _ in range(2)]
    machines = {machine_of(cluster, faults.worker(gate, number)) for number in (1, 2)}
    faults.open(gate)
    assert machines == set(cluster.workers)
    assert [ended(cluster.service.http, job)["attempts"] for job in jobs] == [1, 1]


def test_erasing_stops_a_job_on_another_machine_and_leaves_nothing(cluster, faults):
    job, worker = faults.spinner(lambda: submit(cluster.service.http, seed=SPIN))
    data_dir = machine_of(cluster, worker).log.with_suffix("")
    assert blobs_of(cluster, job)
    assert leftovers(data_dir)
    cluster.replicas[1].http.delete(job).raise_for_status()
    eventually(lambda: has_ended(worker) and not leftovers(data_dir))
    assert blobs_of(cluster, job) == []
    with psycopg.connect(cluster.settings["database_url"]) as connection:
        names = connection.execute("SELECT id FROM jobs UNION SELECT folder FROM holdings")
        assert (job.rpartition("/")[2],) not in names.fetchall()


@pytest.mark.parametrize("victim", ["dask worker", "stopped dask worker", "scheduler"])
def test_a_job_survives_the_loss_of(cluster, faults, victim):
    gate = faults.gate()
    job = submit(cluster.service.http, seed=gate)
    worker = faults.worker(gate)
    process = cluster.scheduler if victim == "scheduler" else machine_of(cluster, worker)
    if victim == "stopped dask worker":
        assert process.stop() == 0
    else:
        process.kill()
    eventually(lambda: has_ended(worker))
    process.start()
    faults.worker(gate, 2)
    faults.open(gate)
    assert_ends_once(cluster, job, cluster.service.http)


def test_a_job_outlives_the_replica_that_claimed_it(cluster, faults):
    gate = faults.gate()
    job = submit(cluster.service.http, seed=gate)
    faults.worker(gate)
    children = [child for replica in cluster.replicas for child in replica.workers()]
    for replica in cluster.replicas:  # Either may have claimed it.
        replica.kill()
    eventually(lambda: all(map(has_ended, children)))
    faults.open(gate)
    cluster.replicas[1].start(wait=False)
    assert_ends_once(cluster, job, cluster.service.start().http)


def test_dask_listens_on_loopback_and_only_to_holders_of_its_certificate(cluster):
    for part in [cluster.scheduler, *cluster.workers]:
        listening = [c for c in part.process.net_connections() if c.status == psutil.CONN_LISTEN]
        assert {connection.laddr.ip for connection in listening} <= {"127.0.0.1"}
    context = ssl.create_default_context(cafile=cluster.settings["dask_tls_dir"] / "dask-ca.pem")
    with (
        socket.create_connection(("127.0.0.1", cluster.port), PATIENCE) as plain,
        context.wrap_socket(plain, server_hostname="comitia-dask") as connection,
        pytest.raises(ssl.SSLError, match="CERTIFICATE_REQUIRED"),
    ):
        connection.recv(1)

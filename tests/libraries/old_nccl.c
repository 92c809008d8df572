/* An NCCL that is too old, so that the refusal tells which file was opened. */
int ncclGetVersion(int* version) {
  *version = 21003;
  return 0;
}

"""Passes tensors to and from NumPy, and PyTorch if it is there: test_dlpack.py LIBRARY [TEST...]"""

import ctypes
import gc
import os
import sys
import unittest
import weakref

import numpy as np

try:
    import torch
except ImportError:
    torch = None

LIBRARY = ctypes.PyDLL(sys.argv[1])
for function in [LIBRARY.number, LIBRARY.sevens, LIBRARY.flatten, LIBRARY.misshape, LIBRARY.stream]:
    function.restype = ctypes.c_void_p
LIBRARY.failure.restype = ctypes.c_char_p
LIBRARY.has_taken.restype = ctypes.c_bool
API = ctypes.pythonapi
API.PyCapsule_New.restype = ctypes.py_object
API.PyCapsule_GetPointer.restype = ctypes.c_void_p
NAMES = {False: (b"dltensor", b"used_dltensor"), True: (b"dltensor_versioned", b"used_dltensor_versioned")}


DELETER_OFFSETS = {False: 56, True: 16}
Deleter = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)


@Deleter
def drop_unless_used(capsule):
    for versioned, (name, _) in NAMES.items():
        if API.PyCapsule_IsValid(ctypes.c_void_p(capsule), name):
            tensor = API.PyCapsule_GetPointer(ctypes.c_void_p(capsule), name)
            Deleter(ctypes.c_void_p.from_address(tensor + DELETER_OFFSETS[versioned]).value)(tensor)


class Result:
    def __init__(self, pointer, versioned, device):
        self.capsule = API.PyCapsule_New(ctypes.c_void_p(pointer), NAMES[versioned][0], drop_unless_used)
        self.place = (2 if device == "cuda" else 1, 0)

    def __dlpack__(self, **_):
        return self.capsule

    def __dlpack_device__(self):
        return self.place


def call(function, array, versioned, *more, device="cpu", **wishes):
    """The library takes over the tensor of `array` unless it refuses it."""
    capsule, pointer = None, None
    if array is not None:
        capsule = ctypes.py_object(array.__dlpack__(**wishes, **({"max_version": (1, 0)} if versioned else {})))
        pointer = API.PyCapsule_GetPointer(capsule, NAMES[versioned][0])
    result = function(device.encode(), ctypes.c_void_p(pointer), ctypes.c_bool(versioned), *more)
    if LIBRARY.has_taken():
        API.PyCapsule_SetName(capsule, NAMES[versioned][1])
    if result is None:
        raise ValueError(LIBRARY.failure().decode())
    return Result(result, versioned, device)


def versions(array):
    try:
        array.__dlpack__(max_version=(1, 0))
    except TypeError:
        return [False]
    return [False, True]


NUMBERS = 10 * np.arange(3, dtype=np.float32)[:, None] + np.arange(4, dtype=np.float32)


class NumPy(unittest.TestCase):
    versions = versions(np.zeros(1))

    def test_a_kernel_works_in_the_array_itself(self):
        for versioned in self.versions:
            whole = np.ones((5, 7), np.float32)
            back = np.from_dlpack(call(LIBRARY.number, whole[1:4, 2:6], versioned))
            expected = np.ones((5, 7), np.float32)
            expected[1:4, 2:6] += NUMBERS
            np.testing.assert_array_equal(whole, expected)
            self.assertEqual((back.ctypes.data, back.strides), (whole[1:, 2:].ctypes.data, whole.strides))

    def test_the_array_lives_until_its_last_user_has_gone(self):
        for versioned in self.versions:
            array = np.zeros((3, 4), np.float32)
            watch = weakref.ref(array)
            back = np.from_dlpack(call(LIBRARY.number, array, versioned))
            del array
            gc.collect()
            self.assertIsNotNone(watch())
            np.testing.assert_array_equal(back, NUMBERS)
            del back
            self.assertIsNone(watch())

    def test_an_array_comes_in_again_while_a_result_has_it(self):
        for versioned in self.versions:
            array = np.zeros((3, 4), np.float32)
            results = [call(LIBRARY.number, array, versioned) for _ in range(2)]
            np.testing.assert_array_equal(array, 2 * NUMBERS)
            back = np.from_dlpack(results[1])
            if back.flags.writeable:  # NumPy 1 makes every import read-only.
                call(LIBRARY.number, back, versioned)
                np.testing.assert_array_equal(array, 3 * NUMBERS)

    def test_an_array_is_let_go_once_after_a_failure_or_an_unused_result(self):
        for versioned in self.versions:
            array = np.zeros((3, 4), np.float32)
            references = sys.getrefcount(array)
            self.assertRaisesRegex(ValueError, r"shape \(99\)", call, LIBRARY.misshape, array, versioned)
            call(LIBRARY.number, array, versioned)
            self.assertEqual(sys.getrefcount(array), references)

    def test_a_buffer_outlives_its_handles(self):
        for versioned in self.versions:
            sevens = np.from_dlpack(call(LIBRARY.sevens, None, versioned))
            np.testing.assert_array_equal(sevens, np.full((2, 3, 4), 7, np.float32), strict=True)

    def test_types_and_shapes(self):
        for versioned in self.versions:
            for name in ["uint8", "int64", "float16", "float64", "complex64", *(["bool"] if versioned else [])]:
                for shape in [(), (0, 3), (5,), (2, 1, 3, 2)]:
                    array = np.arange(np.prod(shape)).astype(name).reshape(shape)
                    back = np.from_dlpack(call(LIBRARY.flatten, array, versioned, name.encode()))
                    np.testing.assert_array_equal(back, array.ravel(), strict=True)

    def test_refusals(self):
        matrix = np.zeros((3, 4), np.float32)
        for versioned in self.versions:
            for array, message in [
                (matrix.T, r"strides \(1, 4\).*make it contiguous"),
                (matrix[::-1], r"strides \(-4, 1\)"),
                (matrix.astype(np.float64), "holds float64, but float32 is asked for"),
                (matrix[0], r"shape \(4\), but a View2D needs 2 axes"),
            ]:
                self.assertRaisesRegex(ValueError, message, call, LIBRARY.number, array, versioned)
        if True in self.versions:
            matrix.flags.writeable = False
            self.assertRaisesRegex(ValueError, "read-only", call, LIBRARY.number, matrix, True)


@unittest.skipIf(torch is None, "PyTorch is not installed")
class PyTorch(unittest.TestCase):
    def cases(self):
        has_cuda = torch.cuda.is_available() or "cuda" in os.environ.get("DOTCOMPUTE_REQUIRE_DEVICE", "")
        devices = ["cpu", "cuda"] if has_cuda else ["cpu"]
        return [(device, versioned) for device in devices for versioned in versions(torch.zeros(1))]

    def test_a_kernel_works_in_the_tensor_itself(self):
        for device, versioned in self.cases():
            whole = torch.ones(5, 7, device=device)
            back = torch.from_dlpack(call(LIBRARY.number, whole[1:4, 2:6], versioned, device=device))
            np.testing.assert_array_equal(whole[1:4, 2:6].cpu().numpy(), NUMBERS + 1)
            self.assertEqual(whole.sum().item(), 35 + NUMBERS.sum())
            self.assertEqual(
                (back.data_ptr(), back.stride(), back.device), (whole[1, 2].data_ptr(), (7, 1), whole.device)
            )

    def test_a_result_comes_in_again(self):
        for device, versioned in self.cases():
            tensor = torch.zeros(3, 4, device=device)
            for _ in range(3):
                tensor = torch.from_dlpack(call(LIBRARY.number, tensor, versioned, device=device))
            np.testing.assert_array_equal(tensor.cpu().numpy(), 3 * NUMBERS)

    def test_buffers_and_types(self):
        for device, versioned in self.cases():
            sevens = torch.from_dlpack(call(LIBRARY.sevens, None, versioned, device=device))
            self.assertTrue(torch.equal(sevens + 1, torch.full((2, 3, 4), 8.0, device=device)))
            for name in ["bool", "uint8", "int64", "float16", "bfloat16", "float64", "complex64"]:
                tensor = torch.arange(6, device=device).to(getattr(torch, name)).reshape(2, 3)
                back = torch.from_dlpack(call(LIBRARY.flatten, tensor, versioned, name.encode(), device=device))
                self.assertEqual((back.dtype, back.data_ptr(), back.shape), (tensor.dtype, tensor.data_ptr(), (6,)))

    def test_a_kernel_follows_the_work_of_a_stream(self):
        if ("cuda", False) not in self.cases():
            self.skipTest("no GPU")
        for stream, wishes in [
            (torch.cuda.default_stream(), {"stream": -1}),
            (torch.cuda.Stream(), {"stream": LIBRARY.stream(b"cuda")}),
        ]:
            with torch.cuda.stream(stream):
                tensor = torch.zeros(3, 4, device="cuda")
                torch.cuda._sleep(200_000_000)
                tensor.fill_(5)
                back = torch.from_dlpack(call(LIBRARY.number, tensor, False, device="cuda", **wishes))
                np.testing.assert_array_equal(back.cpu().numpy(), NUMBERS + 5)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + sys.argv[2:])

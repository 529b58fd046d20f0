// SPDX-License-Identifier: MIT
pragma solidity 0.8.28;

// A handle names a secret value, and lives only as long as its transaction.
type gtBool is uint256;
type gtUint64 is uint256;
type gtUint256 is uint256;

using Mpc for gtBool global;
using Mpc for gtUint64 global;
using Mpc for gtUint256 global;

struct ctUint256 {
    uint256 ciphertextHigh;
    uint256 ciphertextLow;
}

struct itUint256 {
    ctUint256 ciphertext;
    bytes signature;
}

struct utUint256 {
    ctUint256 ciphertext;
    ctUint256 userCiphertext;
}

struct itUint64 {
    uint256 ciphertext;
    bytes signature;
}

struct ctString {
    uint256[] value;
}

struct itString {
    ctString ciphertext;
    bytes[] signature;
}

interface IPrecompile {
    function ValidateCiphertext(bytes1, uint256, bytes calldata) external returns (uint256);
    function ValidateCiphertext(bytes1, uint256, uint256, bytes calldata) external returns (uint256);
    function GetUserKey(bytes calldata) external returns (bytes memory);
}

/// The part of COTI's MPC precompile that the models use. Arithmetic wraps.
library Mpc {
    IPrecompile internal constant PRECOMPILE = IPrecompile(address(0x64));

    // A head is a selector followed by three bytes of metadata: operand types, then their kind.
    uint56 private constant BOOL = 0x000000;
    uint56 private constant U64 = 0x040000;
    uint56 private constant U256 = 0x060000;
    uint56 private constant TWO_U64 = 0x040400;
    uint56 private constant TWO_U256 = 0x060600;

    uint56 private constant SET_PUBLIC = 0xd9b60b60 << 24;
    uint56 private constant DECRYPT = 0x0cfed561 << 24;
    uint56 private constant ON_BOARD = 0xd2c135e5 << 24;
    uint56 private constant ON_BOARD_256 = 0x2d583135 << 24;
    uint56 private constant OFF_BOARD = 0xc50c9c02 << 24;
    uint56 private constant OFF_BOARD_256 = 0x1f4491de << 24;
    uint56 private constant TO_USER = 0x3c6f0e68 << 24;
    uint56 private constant TO_USER_256 = 0xe5c83313 << 24;
    uint56 private constant ADD = 0x8c5d0150 << 24;
    uint56 private constant SUB = 0x371d1bf2 << 24;
    uint56 private constant MUL = 0xf1d21bb4 << 24;
    uint56 private constant CHECKED_ADD = 0xf581fa20 << 24;
    uint56 private constant CHECKED_MUL = 0x0915497f << 24;
    uint56 private constant DIV = 0x4e9ba4b5 << 24;
    uint56 private constant REM = 0x86e3b7b9 << 24;
    uint56 private constant AND = 0xfe9c73d1 << 24;
    uint56 private constant OR = 0xfb7da35f << 24;
    uint56 private constant NOT = 0x1d79e49a << 24;
    uint56 private constant EQ = 0x7c12a1eb << 24;
    uint56 private constant NE = 0x42094c56 << 24;
    uint56 private constant GE = 0x813b2074 << 24;
    uint56 private constant GT = 0x6d82e45e << 24;
    uint56 private constant LE = 0x145fca2c << 24;
    uint56 private constant LT = 0xdd148693 << 24;
    uint56 private constant MIN = 0x69ca0874 << 24;
    uint56 private constant MAX = 0x9bda0782 << 24;
    uint56 private constant MUX = 0x20cc408d << 24;

    function setPublic(uint256 value) internal returns (gtUint256) {
        return gtUint256.wrap(_word(SET_PUBLIC | U256, value, 0));
    }

    /// Works only in the contract that the transaction is sent to.
    function validate(itUint256 calldata input) internal returns (gtUint256) {
        ctUint256 calldata ct = input.ciphertext;
        return gtUint256.wrap(PRECOMPILE.ValidateCiphertext(0x06, ct.ciphertextHigh, ct.ciphertextLow, input.signature));
    }

    /// Opens a network ciphertext from this contract's storage. An empty one is 0.
    function onBoard(ctUint256 memory ct) internal returns (gtUint256) {
        if (ct.ciphertextHigh == 0 && ct.ciphertextLow == 0) return setPublic(0);
        return gtUint256.wrap(_word(ON_BOARD_256 | U256, ct.ciphertextHigh, ct.ciphertextLow));
    }

    function offBoard(gtUint256 a) internal returns (ctUint256 memory ct) {
        (ct.ciphertextHigh, ct.ciphertextLow) = _call(OFF_BOARD_256 | U256, gtUint256.unwrap(a), 0, 0, 0);
    }

    function offBoardToUser(gtUint256 a, address user) internal returns (ctUint256 memory ct) {
        (ct.ciphertextHigh, ct.ciphertextLow) = _toUser(TO_USER_256 | U256, gtUint256.unwrap(a), user);
    }

    function offBoardCombined(gtUint256 a, address user) internal returns (utUint256 memory) {
        return utUint256(offBoard(a), offBoardToUser(a, user));
    }

    function decrypt(gtUint256 a) internal returns (uint256) {
        return _word(DECRYPT | U256, gtUint256.unwrap(a), 0);
    }

    function add(gtUint256 a, gtUint256 b) internal returns (gtUint256) {
        return _number(ADD | TWO_U256, a, b);
    }

    function sub(gtUint256 a, gtUint256 b) internal returns (gtUint256) {
        return _number(SUB | TWO_U256, a, b);
    }

    function mul(gtUint256 a, gtUint256 b) internal returns (gtUint256) {
        return _number(MUL | TWO_U256, a, b);
    }

    function div(gtUint256 a, gtUint256 b) internal returns (gtUint256) {
        return _number(DIV | TWO_U256, a, b);
    }

    function rem(gtUint256 a, gtUint256 b) internal returns (gtUint256) {
        return _number(REM | TWO_U256, a, b);
    }

    function min(gtUint256 a, gtUint256 b) internal returns (gtUint256) {
        return _number(MIN | TWO_U256, a, b);
    }

    function max(gtUint256 a, gtUint256 b) internal returns (gtUint256) {
        return _number(MAX | TWO_U256, a, b);
    }

    function checkedAdd(gtUint256 a, gtUint256 b) internal returns (gtBool overflow, gtUint256 result) {
        return _checked(CHECKED_ADD | TWO_U256, a, b);
    }

    function checkedMul(gtUint256 a, gtUint256 b) internal returns (gtBool overflow, gtUint256 result) {
        return _checked(CHECKED_MUL | TWO_U256, a, b);
    }

    function eq(gtUint256 a, gtUint256 b) internal returns (gtBool) {
        return _bit(EQ | TWO_U256, a, b);
    }

    function ne(gtUint256 a, gtUint256 b) internal returns (gtBool) {
        return _bit(NE | TWO_U256, a, b);
    }

    function ge(gtUint256 a, gtUint256 b) internal returns (gtBool) {
        return _bit(GE | TWO_U256, a, b);
    }

    function gt(gtUint256 a, gtUint256 b) internal returns (gtBool) {
        return _bit(GT | TWO_U256, a, b);
    }

    function le(gtUint256 a, gtUint256 b) internal returns (gtBool) {
        return _bit(LE | TWO_U256, a, b);
    }

    function lt(gtUint256 a, gtUint256 b) internal returns (gtBool) {
        return _bit(LT | TWO_U256, a, b);
    }

    function mux(gtBool bit, gtUint256 whenFalse, gtUint256 whenTrue) internal returns (gtUint256) {
        (uint256 result,) =
            _call(MUX | TWO_U256, gtBool.unwrap(bit), gtUint256.unwrap(whenFalse), gtUint256.unwrap(whenTrue), 0);
        return gtUint256.wrap(result);
    }

    function and(gtBool a, gtBool b) internal returns (gtBool) {
        return gtBool.wrap(_word(AND | BOOL, gtBool.unwrap(a), gtBool.unwrap(b)));
    }

    function or(gtBool a, gtBool b) internal returns (gtBool) {
        return gtBool.wrap(_word(OR | BOOL, gtBool.unwrap(a), gtBool.unwrap(b)));
    }

    function not(gtBool a) internal returns (gtBool) {
        return gtBool.wrap(_word(NOT | BOOL, gtBool.unwrap(a), 0));
    }

    /// Always true in a gas estimate, so require a bit to be true and never false.
    function decrypt(gtBool a) internal returns (bool) {
        return _word(DECRYPT | BOOL, gtBool.unwrap(a), 0) != 0;
    }

    // 64-bit values: the cells of strings, and the older private token.

    function setPublic64(uint64 value) internal returns (gtUint64) {
        return gtUint64.wrap(_word(SET_PUBLIC | U64, value, 0));
    }

    function validate64(uint256 ciphertext, bytes calldata signature) internal returns (gtUint64) {
        return gtUint64.wrap(PRECOMPILE.ValidateCiphertext(0x04, ciphertext, signature));
    }

    function onBoard64(uint256 ciphertext) internal returns (gtUint64) {
        if (ciphertext == 0) return setPublic64(0);
        return gtUint64.wrap(_word(ON_BOARD | U64, ciphertext, 0));
    }

    function offBoard(gtUint64 a) internal returns (uint256) {
        return _word(OFF_BOARD | U64, gtUint64.unwrap(a), 0);
    }

    function offBoardToUser(gtUint64 a, address user) internal returns (uint256 ciphertext) {
        (ciphertext,) = _toUser(TO_USER | U64, gtUint64.unwrap(a), user);
    }

    function add(gtUint64 a, gtUint64 b) internal returns (gtUint64) {
        return gtUint64.wrap(_word(ADD | TWO_U64, gtUint64.unwrap(a), gtUint64.unwrap(b)));
    }

    function sub(gtUint64 a, gtUint64 b) internal returns (gtUint64) {
        return gtUint64.wrap(_word(SUB | TWO_U64, gtUint64.unwrap(a), gtUint64.unwrap(b)));
    }

    function ge(gtUint64 a, gtUint64 b) internal returns (gtBool) {
        return gtBool.wrap(_word(GE | TWO_U64, gtUint64.unwrap(a), gtUint64.unwrap(b)));
    }

    function mux(gtBool bit, gtUint64 whenFalse, gtUint64 whenTrue) internal returns (gtUint64) {
        (uint256 result,) =
            _call(MUX | TWO_U64, gtBool.unwrap(bit), gtUint64.unwrap(whenFalse), gtUint64.unwrap(whenTrue), 0);
        return gtUint64.wrap(result);
    }

    function _number(uint56 head, gtUint256 a, gtUint256 b) private returns (gtUint256) {
        return gtUint256.wrap(_word(head, gtUint256.unwrap(a), gtUint256.unwrap(b)));
    }

    function _bit(uint56 head, gtUint256 a, gtUint256 b) private returns (gtBool) {
        return gtBool.wrap(_word(head, gtUint256.unwrap(a), gtUint256.unwrap(b)));
    }

    function _checked(uint56 head, gtUint256 a, gtUint256 b) private returns (gtBool, gtUint256) {
        (uint256 overflow, uint256 result) = _call(head, gtUint256.unwrap(a), gtUint256.unwrap(b), 0, 0);
        return (gtBool.wrap(overflow), gtUint256.wrap(result));
    }

    /// The address travels as `bytes`: an offset, a length and the left-aligned content.
    function _toUser(uint56 head, uint256 handle, address user) private returns (uint256, uint256) {
        return _call(head, handle, 0x60, 20, uint256(uint160(user)) << 96);
    }

    function _word(uint56 head, uint256 a, uint256 b) private returns (uint256 result) {
        (result,) = _call(head, a, b, 0, 0);
    }

    /// One call site for every operation keeps the models within their mainnet sizes. Spare words are ignored.
    function _call(uint56 head, uint256 a, uint256 b, uint256 c, uint256 d)
        private
        returns (uint256 first, uint256 second)
    {
        assembly ("memory-safe") {
            let input := mload(0x40)
            mstore(add(input, 4), 0)
            mstore(input, shl(200, head))
            mstore(add(input, 36), a)
            mstore(add(input, 68), b)
            mstore(add(input, 100), c)
            mstore(add(input, 132), d)
            if iszero(call(gas(), 0x64, 0, input, 164, 0, 64)) {
                returndatacopy(input, 0, returndatasize())
                revert(input, returndatasize())
            }
            first := mload(0)
            second := mload(32)
        }
    }
}
